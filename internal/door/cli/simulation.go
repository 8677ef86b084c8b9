package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) simulationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "simulation", Short: "Count a test's requests, and the writes that they applied", Args: cobra.NoArgs,
		Long: "Count each tool's requests under ERRAND_DEMO, ERRAND_RECORD, ERRAND_REPLAY or ERRAND_FAULTS since the last\n" +
			"reset: how many were applied, met a fault, or were missing from the tape.",
		Example: "  errand simulation\n  errand simulation --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			seen, err := askProject(cmd.Context(), a, service.ShowSimulation(), struct{}{})
			if err != nil {
				return err
			}
			return a.printSimulated(seen)
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "reset", Short: "Forget every simulated call, and start the faults and tapes again", Args: cobra.NoArgs,
		Example: "  errand simulation reset",
		RunE: func(cmd *cobra.Command, _ []string) error {
			b, err := a.backend(noProject)
			if err == nil {
				_, err = service.ResetSimulation().Ask(cmd.Context(), b, api.Caller{}, struct{}{})
			}
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(struct{}{})
			}
			_, err = fmt.Fprintln(a.stdout, "The simulated calls and their counts are forgotten.")
			return err
		},
	})
	return cmd
}

func (a *app) printSimulated(seen service.Simulated) error {
	if a.json {
		return a.printJSON(seen)
	}
	if len(seen.Tools) == 0 {
		_, err := fmt.Fprintln(a.stdout, "No request has been counted.")
		return err
	}
	t := a.table("TOOL", "REQUESTS", "APPLIED", "FAULTS", "MISSED")
	for _, id := range slices.Sorted(maps.Keys(seen.Tools)) {
		n := seen.Tools[id]
		t.Row(id, strconv.Itoa(n.Requests), strconv.Itoa(n.Applied), strconv.Itoa(n.Faults), strconv.Itoa(n.Missed))
	}
	return t.Flush()
}

// noteSimulatedRecords keeps a person from believing that a payment was really approved or made.
func (a *app) noteSimulatedRecords(cmd *cobra.Command) {
	simulated := a.server != nil && a.server.Simulated() || a.local != nil && a.local.Simulation.Offline()
	if simulated && !a.json && cmd.HasParent() &&
		slices.Contains([]string{"approvals", "audit", "calls", "runs"}, cmd.Parent().Name()) {
		fmt.Fprintln(a.stderr, "These records are simulated: no call reaches a provider.")
	}
}

// noteSimulation tells a person who might take what follows for real.
func (a *app) noteSimulation(s *service.Service) {
	if notice := s.Simulation.Notice(); notice != "" {
		fmt.Fprintln(a.stderr, screen.Printable(notice)+".")
	}
}
