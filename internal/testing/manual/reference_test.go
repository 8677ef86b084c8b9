package manual

import (
	"flag"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/errand/errand/internal/door/cli"
)

const remake = "go test ./internal/testing/manual -run Reference -update"

var update = flag.Bool("update", false, "write "+Reference+" again")

func TestReferenceIsCurrent(t *testing.T) {
	file, want := path.Join(root, Reference), reference()
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(file); err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("%s does not match the commands; run: %s", Reference, remake)
	}
}

func reference() string {
	var index, sections strings.Builder
	list := func(task string, commands ...*cobra.Command) {
		for _, cmd := range commands {
			name := cmd.CommandPath()
			fmt.Fprintf(&index, "| %s | [`%s`](#%s) | %s |\n", task, name, anchor(name), cell(cmd.Short))
			task = ""
		}
	}
	errand, server := program("errand"), program("errand-server")
	describe(&sections, errand)
	for _, task := range cli.Tasks() {
		var commands []*cobra.Command
		for _, name := range task.Commands {
			cmd, _, _ := errand.Find([]string{name})
			commands = append(commands, cmd)
			for _, sub := range Commands(cmd) {
				describe(&sections, sub)
			}
		}
		list(task.Title, commands...)
	}
	list("Run a team's server", append([]*cobra.Command{server}, server.Commands()...)...)
	for _, cmd := range Commands(server) {
		describe(&sections, cmd)
	}
	return "# Commands\n\nThis page is generated from the commands' help by `" + remake + "`.\n" +
		"Flags may follow arguments. [Running calls](exec.md) lists the exit codes.\n\n" +
		"| To | Command | Does |\n|---|---|---|\n" + index.String() + sections.String()
}

func describe(w *strings.Builder, cmd *cobra.Command) {
	level := "##"
	if cmd.HasParent() && cmd.Parent().HasParent() {
		level = "###"
	}
	fmt.Fprintf(w, "\n%s %s\n\n", level, cmd.CommandPath())
	if usage := strings.TrimSuffix(cmd.UseLine(), " [flags]"); usage != cmd.CommandPath() {
		fmt.Fprintf(w, "`%s`\n\n", usage)
	}
	if cmd.Long == "" {
		fmt.Fprintf(w, "%s.\n\n", prose(cmd.Short))
	}
	// Help lays out its tables by indenting them.
	for _, part := range regexp.MustCompile(`(?m)(?:^ .*\n?)+|(?:^[^ \n].*\n?)+`).FindAllString(cmd.Long, -1) {
		if part = strings.TrimRight(part, "\n"); part[0] == ' ' {
			fmt.Fprintf(w, "```text\n%s\n```\n\n", part)
		} else {
			fmt.Fprintf(w, "%s\n\n", prose(part))
		}
	}
	if !cmd.HasParent() {
		cmd.InitDefaultVersionFlag()
	}
	var rows []string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			rows = append(rows, flagRow(f, cmd.HasSubCommands() && cmd.PersistentFlags().Lookup(f.Name) != nil))
		}
	})
	if rows != nil {
		fmt.Fprintf(w, "| Flag | Meaning |\n|---|---|\n%s\n", strings.Join(rows, ""))
	}
	fmt.Fprintf(w, "```sh\n%s\n```\n", regexp.MustCompile(`(?m)^  `).ReplaceAllString(cmd.Example, ""))
}

func flagRow(f *pflag.Flag, inherited bool) string {
	value, meaning := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
		meaning += " (default: " + f.DefValue + ")"
	}
	if inherited {
		meaning += "; every command under this one takes it"
	}
	return fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(name, "|", `\|`), cell(meaning))
}

// prose keeps Markdown from reading help's <names> and *globs* as markup.
func prose(text string) string {
	return regexp.MustCompile("`[^`]*`|[<*]").ReplaceAllStringFunc(text, func(s string) string {
		if len(s) > 1 {
			return s
		}
		return `\` + s
	})
}

func cell(text string) string { return strings.NewReplacer("|", `\|`, "\n", " ").Replace(prose(text)) }
