package cli

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion <bash|zsh|fish|powershell>",
		Short: "Print the script for Tab completion",
		Example: "  errand completion bash > ~/.local/share/bash-completion/completions/errand\n" +
			"  errand completion fish > ~/.config/fish/completions/errand.fish",
		Args:      cobra.MatchAll(needs(1, 1, "one of bash, zsh, fish and powershell"), cobra.OnlyValidArgs),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			default:
				err = root.GenPowerShellCompletionWithDesc(&script)
			}
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]string{"shell": args[0], "script": script.String()})
			}
			_, err = a.stdout.Write([]byte(script.String()))
			return err
		},
	}
}

// choice is a word that a shell may offer.
type choice struct{ word, about string }

// chooser gives nothing when it cannot tell: an error would land in the line that is being typed.
type chooser func(context.Context) []choice

// addCompleters attaches the completers, but only when a shell asks: no other run pays for them.
func (a *app) addCompleters(root *cobra.Command, args []string) {
	if len(args) == 0 || args[0] != cobra.ShellCompRequestCmd && args[0] != cobra.ShellCompNoDescRequestCmd {
		return
	}
	imported := a.toolChoices(func(catalog.Brief) bool { return true })
	enabled := a.toolChoices(func(b catalog.Brief) bool { return b.Enabled })
	positional := map[string]cobra.CompletionFunc{
		"exec":            firstOnly(offer(enabled)),
		"info":            firstOnly(offer(imported)),
		"add":             offer(a.toolChoices(func(b catalog.Brief) bool { return !b.Enabled })),
		"remove":          offer(a.removableChoices),
		"policy remove":   offer(a.ruleChoices),
		"limits reset":    firstOnly(offer(a.providerChoices)),
		"auth connect":    firstOnly(offer(a.providerChoices)),
		"auth status":     firstOnly(offer(a.providerChoices)),
		"auth disconnect": firstOnly(offer(a.providerChoices)),
		"auth allow":      firstOnly(offer(a.providerChoices)),
		"get":             firstOnly(presetsOrFiles),
		"policy test":     firstOnly(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)),
	}
	flags := map[string]cobra.CompletionFunc{"tool": offer(imported), "target": offer(imported), "only": offer(enabled)}
	var attach func(*cobra.Command)
	attach = func(cmd *cobra.Command) {
		if complete, ok := positional[commandName(cmd)]; ok {
			cmd.ValidArgsFunction = complete
		} else if cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		for name, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails where there is no such flag
		}
		for _, sub := range cmd.Commands() {
			attach(sub)
		}
	}
	attach(root)
	_ = root.MarkPersistentFlagDirname("project") // the flag exists
}

func offer(choose chooser) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, prefix string) (words []string, _ cobra.ShellCompDirective) {
		for _, c := range choose(cmd.Context()) {
			if strings.HasPrefix(c.word, prefix) && plainWord(c.word) && !slices.Contains(given, c.word) {
				words = append(words, cobra.CompletionWithDesc(c.word, screen.Clip(screen.Line(c.about), 70)))
			}
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

// plainWord keeps out what a shell would expand: a project's files may be a stranger's.
func plainWord(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	})
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(given) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, given, prefix)
	}
}

// presetsOrFiles leaves the shell to offer files where no preset fits.
func presetsOrFiles(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(provider.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	return names, cobra.ShellCompDirectiveDefault
}

// listing is empty outside a project, or in a broken one.
func (a *app) listing(ctx context.Context) *catalog.Listing {
	if c, err := a.catalog(); err == nil {
		if l, err := c.List(ctx); err == nil {
			return l
		}
	}
	return &catalog.Listing{}
}

func (a *app) toolChoices(keep func(catalog.Brief) bool) chooser {
	return func(ctx context.Context) (all []choice) {
		for _, b := range a.listing(ctx).Tools {
			if keep(b) {
				all = append(all, choice{b.ID, b.Summary})
			}
		}
		return all
	}
}

func (a *app) removableChoices(ctx context.Context) (all []choice) {
	l := a.listing(ctx)
	for _, b := range l.Tools {
		if b.Enabled {
			all = append(all, choice{b.ID, b.Summary})
		}
	}
	for _, id := range l.Stale {
		all = append(all, choice{id, "no longer runs"})
	}
	return all
}

func (a *app) providerChoices(context.Context) (all []choice) {
	p, err := a.project()
	var m *project.Manifest
	if err == nil {
		m, err = p.Manifest()
	}
	if err != nil {
		return nil
	}
	for _, key := range m.Keys() {
		if name, _, _ := strings.Cut(key, "."); !slices.Contains(all, choice{word: name}) {
			all = append(all, choice{word: name})
		}
	}
	return all
}

func (a *app) ruleChoices(context.Context) (all []choice) {
	p, err := a.project()
	var set *policy.Set
	if err == nil {
		set, err = policy.Open(p).Load()
	}
	if err != nil {
		return nil
	}
	for _, r := range set.Rules {
		all = append(all, choice{r.ID, r.Action})
	}
	return all
}
