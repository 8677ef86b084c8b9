package typegen

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type kind int

const (
	unknownKind kind = iota
	nullKind
	booleanKind
	integerKind
	numberKind
	stringKind
	fileKind
	literalKind
	listKind
	objectKind
	unionKind // of no choices, it has no value
)

// node is a type. One with a name is declared once and referred to, which is how types recur.
type node struct {
	kind          kind
	name, comment string
	// input marks a type of arguments, which takes more than a result gives, such as a bigint.
	input   bool
	literal any // a string, a bool or a whole json.Number
	fields  []field
	// item is the type of a list's items, or of an object's members besides its fields. For an object it may be nil.
	item    *node
	choices []*node
}

type field struct {
	name, comment string
	required      bool
	value         *node
}

// module is what one file declares.
type module struct {
	tools []signature
	types []*node
	taken map[string]int
	// spent counts the nodes that have been read.
	spent int
}

func newModule() *module {
	m := &module{taken: map[string]int{}}
	for name := range strings.FieldsSeq(pythonNames + " " + typeScriptNames) {
		m.taken[name] = 1
	}
	return m
}

const maxName = 120

// declare gives a node a name like the one wanted, unless it has one.
func (m *module) declare(n *node, wanted string) {
	if n.name != "" {
		return
	}
	if wanted = wanted[:min(len(wanted), maxName)]; wanted == "" || wanted[0] <= '9' {
		wanted = "Type" + wanted
	}
	n.name = wanted
	if m.taken[wanted]++; m.taken[wanted] > 1 { // no wanted name has an underscore
		n.name += "_" + strconv.Itoa(m.taken[wanted])
	}
	m.types = append(m.types, n)
}

// sorted returns the declared types by name, so that a new tool moves none of them.
func (m *module) sorted() []*node {
	return slices.SortedFunc(slices.Values(m.types), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}

// pascal keeps a name's ASCII letters and digits, and begins each word with a capital.
func pascal(name string) string {
	var out strings.Builder
	between := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(name, between) {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return out.String()
}

const maxComment = 200

// comment returns the start of a provider's text, as one line of visible characters.
func comment(text string) string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n")
	words := strings.FieldsFunc(paragraph, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxComment {
		return string(line[:maxComment]) + "…"
	}
	return string(line)
}

// spellChoices spells each choice of a union once.
func spellChoices(n *node, spell func(*node) string) (spelt []string) {
	seen := map[string]bool{}
	for _, choice := range n.choices {
		if text := spell(choice); !seen[text] {
			seen[text], spelt = true, append(spelt, text)
		}
	}
	return spelt
}
