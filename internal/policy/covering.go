package policy

import "slices"

// Covering returns the rules that target any of a tool's names: its id, its second id, and the workflows that it runs.
func (s *Set) Covering(names ...string) (rules []*Rule) {
	for _, rule := range s.Rules {
		if slices.ContainsFunc(names, func(name string) bool { return name != "" && rule.Covers(name) }) {
			rules = append(rules, rule)
		}
	}
	return rules
}
