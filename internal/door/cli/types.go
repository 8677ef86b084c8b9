package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/catalog/typegen"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/service"
)

func (a *app) typesCommand() *cobra.Command {
	var query service.TypesQuery
	var output string
	cmd := &cobra.Command{
		Use:   "types",
		Short: "Write TypeScript or Python types for the enabled tools",
		Long: "Write a module with the types of the enabled tools' arguments and results, and a client that checks them.\n" +
			"The same tools give the same text, so it can be committed.",
		Example: "  errand types --output errand-tools.ts\n  errand types --only 'shop.*' --output errand_tools.py",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := notEmpty(cmd, "language", "output"); err != nil {
				return err
			}
			if query.Language == "" && strings.EqualFold(filepath.Ext(output), ".py") {
				query.Language = typegen.Python
			}
			source, err := askProject(cmd.Context(), a, service.Types(), query)
			switch {
			case err != nil:
				return err
			case output != "":
				return a.saveTypes(output, source.Text)
			case a.json:
				return a.printJSON(source)
			}
			_, err = fmt.Fprint(a.stdout, source.Text)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&query.Language, "language", "",
		"typescript or python (default: python for a .py file, else typescript)")
	flags.StringArrayVar(&query.Only, "only", nil, "only the tools that match this `id or glob`; repeat it for more")
	flags.StringVarP(&output, "output", "o", "", "write to this `file`, in place of standard output")
	return cmd
}

func (a *app) saveTypes(file, source string) error {
	if err := home.WriteFile(file, strings.NewReader(source), 0o644); err != nil {
		return fault.New(fault.Validation, "cannot write %s: %w", file, err)
	}
	if a.json {
		return a.printJSON(struct {
			SavedTo string `json:"saved_to"`
		}{file})
	}
	return nil
}
