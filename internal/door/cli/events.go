package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) eventsCommand() *cobra.Command {
	var background bool
	send := &cobra.Command{
		Use: "send", Short: "Post the events that wait, now", Args: cobra.NoArgs,
		Long: "Post the events that wait, even those that were given up. Events are sent without this command;\n" +
			"it is for after a receiver has been mended, and for a job whose container ends with it.",
		Example: "  errand events send",
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.service(a.project)
			if err != nil {
				return err
			} else if background {
				return s.SendEventsForAWhile(cmd.Context())
			}
			return a.sendEvents(cmd.Context(), s)
		},
	}
	send.Flags().BoolVar(&background, "background", false, "")
	send.Flags().Lookup("background").Hidden = true
	cmd := group("events", "Send approvals and outcomes to your own webhook", send)
	cmd.Example = send.Example
	return cmd
}

func (a *app) sendEvents(ctx context.Context, s *service.Service) error {
	if err := s.BeginEvents(ctx); err != nil {
		return err
	}
	if err := s.Outbox().RetryAllNow(ctx); err != nil {
		return err
	}
	r, err := s.SendEvents(ctx)
	switch {
	case err != nil || ctx.Err() != nil:
		return cmp.Or(err, ctx.Err())
	case r.Failed > 0:
		e := fault.New(fault.Network, "the receiver took %s, and not %d more: %s",
			screen.Count(r.Sent, "event", "events"), r.Failed, r.Error)
		return fault.Hinted(e, "they stay in the store; run this again once it is mended")
	case a.json:
		return a.printJSON(r)
	}
	_, err = fmt.Fprintf(a.stdout, "Sent %s.\n", screen.Count(r.Sent, "event", "events"))
	return err
}

// startEventSender starts a process to send any events that are due, unless one is at it, since a caller waits
// for this one to end.
// Nothing here changes the command's result: the events stay in the store, and `doctor` says why.
func (a *app) startEventSender(cmd *cobra.Command) {
	name, _, _ := strings.Cut(commandName(cmd), " ")
	makeEvents := []string{"exec", "script", "resume", "tools", "calls", "runs", "approvals", "auth", "mcp", "ui", "pipe"}
	if a.local == nil || !slices.Contains(makeEvents, name) {
		return
	}
	s, err := a.service(a.project) // a command that names a record by its id has opened none
	if err != nil {
		return
	}
	s.StopEvents()
	if !s.NeedsEventSender() {
		return
	}
	self, err := os.Executable()
	if err != nil {
		return
	}
	child := exec.Command(self, "events", "send", "--background", "--project", s.Project.Root)
	if detach(child); child.Start() == nil {
		_ = child.Process.Release() // it outlives this process
	}
}

func (a *app) warnOfEvents(err error) {
	a.screen().Warn([]string{"cannot send events: " + err.Error()})
}
