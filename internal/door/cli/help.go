package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Task is a heading of `errand --help`, with its commands in the order that one uses them.
type Task struct {
	Title    string
	Commands []string
}

// Tasks groups the commands. Each one that is not hidden must be here, or the help leaves it out.
func Tasks() []Task {
	return []Task{
		{"Get started", []string{"demo", "init", "doctor"}},
		{"Turn an API or an MCP server into tools", []string{"search", "get", "add", "remove", "auth", "bootstrap"}},
		{"Find a tool", []string{"list", "discover", "info", "plan"}},
		{"Make calls", []string{"exec", "script", "types"}},
		{"Give the tools to an agent", []string{"mcp", "tools"}},
		{"Stay in control", []string{"policy", "approvals", "ui", "audit", "events"}},
		{"Recover from a fault", []string{"calls", "runs", "resume", "limits"}},
		{"Test an agent", []string{"simulation"}},
		{"Use a team's server", []string{"login", "whoami", "logout", "token"}},
		{"Set up your shell", []string{"completion"}},
	}
}

const (
	rootLong = `errand makes API calls for agents and scripts. It checks each call against your rules,
adds the credential, retries what is safe to retry, and never lets a write happen twice unless you ask.`
	rootExample = `  errand demo
  errand get openapi.yaml --name shop
  errand add 'shop.*'
  errand exec shop.orders.list`
)

// groupHelp lays out the root's help by task. cobra's own groups would sort each one by name.
func groupHelp(root *cobra.Command) {
	usual := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd.HasParent() {
			usual(cmd, args)
			return
		}
		var text strings.Builder
		fmt.Fprintf(&text, "%s\n\nUsage:\n  %s <command> [flags]\n", root.Long, root.Name())
		for _, task := range Tasks() {
			fmt.Fprintf(&text, "\n%s:\n", task.Title)
			for _, name := range task.Commands {
				sub, _, _ := root.Find([]string{name}) // a test holds the names to the tree
				fmt.Fprintf(&text, "  %-11s %s\n", name, sub.Short)
			}
		}
		fmt.Fprintf(&text, "\nExamples:\n%s\n\nFlags:\n%s\n", root.Example, root.LocalFlags().FlagUsages())
		fmt.Fprintf(&text, "Run `%s <command> --help` for a command's flags and examples.\n", root.Name())
		fmt.Fprint(root.OutOrStdout(), text.String())
	})
}
