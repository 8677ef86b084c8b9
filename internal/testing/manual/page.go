// Package manual takes the examples out of the docs and the commands' help, so
// that tests can check them. docs/examples.md says how each kind is checked.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// Reference is the generated page. Its examples are those of Help.
const Reference = "docs/commands.md"

// Page is a Markdown file, or a command's help.
type Page struct {
	Name string
	// Prose is the text with the fenced blocks blanked, so its lines keep their numbers.
	Prose  string
	Blocks []Block
}

// Block is a fenced block, or a command's Example.
type Block struct {
	// At is where it starts, as page:line.
	At, Language, Text string
	// Lead is the last paragraph between the block before and this one.
	Lead string
}

// Pages reads README.md, docs/*.md and the guides under root.
func Pages(root string) (pages []Page, err error) {
	names := []string{"README.md"}
	for _, folder := range []string{"docs/", Guides} {
		more, err := fs.Glob(os.DirFS(root), folder+"*.md")
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return nil, err
		}
		pages = append(pages, parse(name, strings.ReplaceAll(string(text), "\r\n", "\n")))
	}
	return pages, nil
}

func parse(name, text string) Page {
	p, fenced, proseFrom := Page{Name: name}, false, 0
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && !fenced:
			at := fmt.Sprintf("%s:%d", name, i+1)
			p.Blocks = append(p.Blocks, Block{At: at, Language: language, Lead: lastParagraph(lines[proseFrom:i])})
		case !fence && fenced:
			p.Blocks[len(p.Blocks)-1].Text += line + "\n"
		case !fence:
			continue
		}
		fenced, lines[i], proseFrom = fenced != fence, "", i+1
	}
	p.Prose = strings.Join(lines, "\n")
	return p
}

func lastParagraph(lines []string) string {
	paragraphs := strings.Split(strings.TrimSpace(strings.Join(lines, "\n")), "\n\n")
	return strings.ReplaceAll(paragraphs[len(paragraphs)-1], "\n", " ")
}

// Commands lists root and every command under it that is not hidden.
func Commands(root *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{root}
	for _, sub := range root.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, Commands(sub)...)
		}
	}
	return all
}

// Help returns a page for each command.
func Help(root *cobra.Command) (pages []Page) {
	for _, cmd := range Commands(root) {
		name := cmd.CommandPath() + " --help"
		pages = append(pages, Page{name, cmd.Long, []Block{{At: name, Language: "sh", Text: cmd.Example}}})
	}
	return pages
}

// IsShell reports whether a block holds command lines.
func (b Block) IsShell() bool {
	return b.Language == "sh" || b.Language == "bash" || b.Language == "" && regexp.MustCompile(`(?m)^\s*errand(-server)? `).MatchString(b.Text)
}
