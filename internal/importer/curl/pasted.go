package curl

import (
	"errors"
	"regexp"
	"strings"
)

// cutSurroundings removes what gets copied along with a command: a Markdown fence, and a terminal's prompts.
// It ends lines as a shell's are.
func cutSurroundings(text string) string {
	text = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	if fenced := regexp.MustCompile("(?s)^```\\w*\n(.*)\n```$").FindStringSubmatch(text); fenced != nil {
		text = strings.TrimSpace(fenced[1])
	}
	prompt := regexp.MustCompile(`^([^\n'"=#]*?[$%>❯][ \x{a0}]*)curl(?:\.exe)?\s`).FindStringSubmatch(text)
	if prompt != nil {
		text = text[len(prompt[1]):]
	}
	// With no prompt before the command, a line that starts with > may send the reply to a file.
	continued := regexp.MustCompile(`\n(?:>>?|More\?|quote>|dquote>) `)
	n := len(continued.FindAllStringIndex(text, -1))
	if n == strings.Count(text, "\n") && (prompt != nil || regexp.MustCompile(`\n\S+ +-`).MatchString(text)) {
		text = continued.ReplaceAllString(text, "\n")
	}
	return text
}

var (
	errTypography = errors.New("it has the curled quotes or long dashes of a word processor; type plain ones")
	errPowerShell = errors.New("it is written for PowerShell; give the command as bash or cmd takes it")
)

// isForPowerShell knows its continued lines, its escaped quotes, and the options of the alias that it calls curl.
func isForPowerShell(command string) bool {
	return regexp.MustCompile(" `[ \t]*\n|`\"\\w+`\"| --% | -Uri ").MatchString(command)
}

// isForCmd knows cmd.exe by its carets, or by the doubled quotes of JSON.
func isForCmd(command string) bool {
	return regexp.MustCompile(` \^"| \^[ \t]*\n| "\{""\w`).MatchString(command)
}

// withoutCarets undoes cmd.exe's escapes. A caret at a line's end continues it.
func withoutCarets(command string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(command, "^")
		out.WriteString(before)
		if command = strings.TrimPrefix(after, "\n"); !found || command == "" {
			return out.String()
		}
		out.WriteByte(command[0])
		command = command[1:]
	}
}

// withCmdVariables rewrites %NAME% as {NAME}. A name that starts with two hex digits needs an underscore, to tell it
// from the escapes in %C3%A9.
func withCmdVariables(address string) string {
	variable := regexp.MustCompile(`%((?:[G-Z][A-Z_]|[A-F][G-Z_]|[A-F]{2}[A-Z]*_)[A-Z0-9_]*)%`)
	return variable.ReplaceAllString(address, "{$1}")
}
