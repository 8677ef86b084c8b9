package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/engine/throttle"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) limitsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "limits", Short: "Show which providers are throttled or down", Args: cobra.NoArgs,
		Example: "  errand limits\n  errand limits reset github",
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := ask(a, cmd, nil, service.ListLimits(), struct{}{})
			if err != nil {
				return err
			}
			return a.printLimits(found.Limits)
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "reset [integration]", Short: "Forget them, for one integration or for all", Args: cobra.MaximumNArgs(1),
		Example: "  errand limits reset\n  errand limits reset github",
		RunE: func(cmd *cobra.Command, args []string) error {
			reset, err := ask(a, cmd, nil, service.ResetLimits(), service.Reset{Integration: strings.Join(args, "")})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(reset)
			}
			_, err = fmt.Fprintf(a.stdout, "Cleared %s.\n", screen.Count(int(reset.Cleared), "endpoint", "endpoints"))
			return err
		},
	})
	return cmd
}

func (a *app) printLimits(all []*throttle.Status) error {
	if a.json {
		return a.printJSON(map[string]any{"limits": all})
	}
	if len(all) == 0 {
		_, err := fmt.Fprintln(a.stdout, "Nothing is holding calls back.")
		return err
	}
	left := func(until store.Time) time.Duration { return until.Sub(store.Now()).Round(100 * time.Millisecond) }
	t := a.table("FOR", "ENDPOINT", "ACCOUNT", "THROTTLE", "BREAKER")
	for _, s := range all {
		var held []string
		if s.PausedUntil > 0 {
			held = append(held, fmt.Sprint("paused for ", left(s.PausedUntil)))
		} else if s.Rate > 0 {
			held = append(held, fmt.Sprintf("paced at %g/s", s.Rate))
		}
		for _, stated := range s.Stated {
			held = append(held,
				fmt.Sprintf("%d of %d in %s", stated.Used, stated.Requests, time.Duration(stated.PerMS)*time.Millisecond))
		}
		breaker := strings.ReplaceAll(s.Breaker, "_", " ")
		if s.OpenUntil > 0 {
			breaker += fmt.Sprint(" for ", left(s.OpenUntil))
		}
		if s.Faults > 0 {
			breaker += ", " + screen.Count(s.Faults, "fault", "faults") + " in a row"
		}
		t.Row(cmp.Or(s.Tool, s.Integration), s.Endpoint, cmp.Or(s.Tenant, s.Account, "-"),
			cmp.Or(strings.Join(held, ", "), "-"), breaker)
	}
	return t.Flush()
}
