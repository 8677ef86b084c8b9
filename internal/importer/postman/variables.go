package postman

import (
	"strings"
)

// lookup returns a variable's value, or "".
func (s *scope) lookup(name string) string {
	for ; s != nil; s = s.parent {
		if value, ok := s.variables[name]; ok {
			return value
		}
	}
	return ""
}

// replaceVariables rewrites each {{name}} in text.
func replaceVariables(text string, with func(name string) string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "{{")
		name, after, ok := strings.Cut(rest, "}}")
		if !ok {
			return out.String() + text
		}
		out.WriteString(before + with(strings.TrimSpace(name)))
		text = after
	}
}

// resolve fills in the variables that have a value and are not secret. Values
// may name each other, even in a loop, so the rounds and the length are bounded.
func (r *reducer) resolve(text string, s *scope) string {
	const rounds, longest = 8, 8 << 10
	for range rounds {
		size := len(text)
		text = replaceVariables(text, func(name string) string {
			value := s.lookup(name)
			if size += len(value); value == "" || size > longest || r.secrets.variables[name] {
				return "{{" + name + "}}"
			}
			return value
		})
	}
	return text
}
