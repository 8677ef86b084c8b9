package curl

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/importer"
)

// splitter reads a command into words as a shell would, and runs nothing. A variable, or a command's output, becomes
// {{name}}.
type splitter struct {
	rest  string
	words []string
	word  strings.Builder
	begun bool
	// redirected means that the next word names a file for the reply.
	redirected bool
}

var errQuote = errors.New("a quote is not closed")

// cutHereDocument returns a command, and the text that <<WORD gives it.
func cutHereDocument(text string) (command, input string) {
	at := regexp.MustCompile(`\s<<-? *['"]?(\w+)['"]?[^\n]*\n`).FindStringSubmatchIndex(text)
	if at == nil {
		return text, ""
	}
	input, _, closed := strings.Cut(text[at[1]:], "\n"+text[at[2]:at[3]])
	if !closed {
		return text, ""
	}
	return text[:at[1]], input
}

// split reads a command for a POSIX shell, or for cmd.exe as browsers on Windows write it.
func split(command string) ([]string, error) {
	if isForPowerShell(command) {
		return nil, errPowerShell
	}
	s := &splitter{rest: command}
	step := s.posix
	if isForCmd(command) {
		s.rest, step = withoutCarets(s.rest), s.windows
	}
	for s.rest != "" {
		if err := step(); err != nil {
			return nil, err
		}
	}
	s.endWord()
	return s.words, nil
}

func (s *splitter) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *splitter) add(text string) {
	s.word.WriteString(text)
	s.begun = true
}

// take moves n bytes into the word.
func (s *splitter) take(n int) {
	n = min(n, len(s.rest))
	s.add(s.rest[:n])
	s.rest = s.rest[n:]
}

func (s *splitter) endWord() {
	if !s.begun {
		return
	}
	if !s.redirected {
		s.words = append(s.words, s.word.String())
	}
	s.begun, s.redirected = false, false
	s.word.Reset()
}

// space includes the no-break space, which a web page leaves in what is copied from it.
func (s *splitter) space() bool {
	return s.skip(" ") || s.skip("\t") || s.skip("\n") || s.skip("\u00a0")
}

func (s *splitter) posix() error {
	switch {
	case s.skip("\\\n"):
	case !s.begun && (s.skip("\\ ") || s.skip("\\\t")): // a line that was continued, and then joined or padded
	case s.space():
		s.endWord()
	case s.skip(`\`):
		s.take(1)
	case s.skip("'"):
		text, rest, closed := strings.Cut(s.rest, "'")
		if !closed {
			return errQuote
		}
		s.rest = rest
		s.add(text)
	case s.skip("$'"):
		return s.escaped()
	case s.skip(`"`):
		return s.quoted()
	case !s.begun && s.skip("#"):
		_, s.rest, _ = strings.Cut(s.rest, "\n")
	case !s.begun && startsCurled(s.rest):
		return errTypography
	case !s.begun && s.skip("2>&1"):
	case !s.begun && (s.skip("2>") || s.skip(">")):
		s.redirected = true
	case s.rest[0] == '|', s.rest[0] == ';', !s.begun && (s.rest[0] == '&' || strings.HasPrefix(s.rest, "<<")):
		if s.rest[0] != '<' && strings.Contains(s.rest, "curl ") {
			return errSeveral
		}
		s.rest = "" // what is done with the reply
	case !s.variable():
		s.take(1)
	}
	return nil
}

func startsCurled(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return strings.ContainsRune("“”‘’", first)
}

// quoted reads the rest of "...".
func (s *splitter) quoted() error {
	for s.add(""); !s.skip(`"`); {
		switch {
		case s.rest == "":
			return errQuote
		case s.skip("\\\n"):
		case len(s.rest) > 1 && s.rest[0] == '\\' && strings.IndexByte("\"\\$`", s.rest[1]) >= 0:
			s.rest = s.rest[1:]
			s.take(1)
		case !s.variable():
			s.take(1)
		}
	}
	return nil
}

// escaped reads the rest of $'...'.
func (s *splitter) escaped() error {
	for s.add(""); !s.skip("'"); {
		if s.rest == "" {
			return errQuote
		}
		if s.skip(`\"`) {
			s.add(`"`)
			continue
		}
		switch r, isRune, rest, err := strconv.UnquoteChar(s.rest, '\''); {
		case err != nil:
			s.take(1)
		case isRune:
			s.add(string(r))
			s.rest = rest
		default:
			s.add(string([]byte{byte(r)}))
			s.rest = rest
		}
	}
	return nil
}

// variable reads $NAME, ${NAME}, $(command) or `command`, if one is next.
func (s *splitter) variable() bool {
	name := "output"
	switch {
	case s.skip("${"):
		name, s.rest, _ = strings.Cut(s.rest, "}")
		name = leadingName(strings.TrimPrefix(name, "env:")) // a default may be a secret
	case s.skip("$("):
		for depth := 1; depth > 0 && s.rest != ""; s.rest = s.rest[1:] {
			depth += map[byte]int{'(': 1, ')': -1}[s.rest[0]]
		}
	case s.skip("`"):
		_, s.rest, _ = strings.Cut(s.rest, "`")
	case s.rest[0] == '$' && leadingName(s.rest[1:]) != "" && !unicode.IsDigit(rune(s.rest[1])):
		s.rest = strings.TrimPrefix(s.rest[1:], "env:") // as PowerShell names one
		name = leadingName(s.rest)
		s.rest = s.rest[len(name):]
	default:
		return false
	}
	s.add("{{" + name + "}}")
	return true
}

func leadingName(text string) string {
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || importer.IsAlphanumeric(r) })
	return text[:len(text)-len(rest)]
}

func (s *splitter) windows() error {
	switch {
	case s.space():
		s.endWord()
	case !s.begun && startsCurled(s.rest):
		return errTypography
	case s.skip(`"`):
		for s.add(""); !s.skip(`"`) || strings.HasPrefix(s.rest, `"`); s.take(1) { // "" is a quote
			if s.rest == "" {
				return errQuote
			}
			if strings.HasPrefix(s.rest, `\"`) || strings.HasPrefix(s.rest, `\\`) {
				s.rest = s.rest[1:]
			}
		}
	default:
		s.take(1)
	}
	return nil
}
