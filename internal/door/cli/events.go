package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
	"github.com/errand/errand/internal/wait"
)

const (
	// A command that has answered waits no longer than this to learn whether events are due.
	eventsLook = 100 * time.Millisecond
	// The process that it leaves to send them lives no longer than this.
	eventsLinger = 10 * time.Minute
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
				return sendEventsForAWhile(cmd.Context(), s)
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
	if err := s.Outbox().Hasten(ctx); err != nil {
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

// senderLock is held by the one process that sends a project's events to a receiver.
func senderLock(ctx context.Context, s *service.Service) (*flock.Flock, error) {
	to, err := s.EventReceiver(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := home.Dir(s.Home, "cache")
	name := fmt.Sprintf("events-%.8x.lock", sha256.Sum256([]byte(s.Name+to.Fingerprint())))
	return flock.New(filepath.Join(dir, name)), err
}

// sendEventsForAWhile sends what is due and stays for the retries, unless another process is doing so.
func sendEventsForAWhile(ctx context.Context, s *service.Service) error {
	ctx, cancel := context.WithTimeout(ctx, eventsLinger)
	defer cancel()
	lock, err := senderLock(ctx, s)
	if err != nil {
		return err
	}
	defer lock.Close()
	for until, pause := time.Now().Add(eventsLinger-time.Minute), time.Duration(0); time.Now().Before(until); {
		if alone, err := lock.TryLock(); !alone || !wait.For(ctx, pause) {
			return err
		}
		pause = time.Second
		if err = s.BeginEvents(ctx); err == nil {
			_, err = s.SendEvents(ctx)
		}
		// The lock is let go before each look, which so finds the events of every command that saw it held.
		if err := cmp.Or(err, lock.Unlock()); err != nil {
			return err
		}
		if due, err := s.Outbox().DueWithin(ctx, eventsLinger); !due {
			return err
		}
	}
	_, err = s.SendEvents(ctx) // what the last look found
	return err
}

// leaveEvents starts a process to send any events that are due, unless one is at it, since a caller waits
// for this one to end.
// Nothing here changes the command's result: the events stay in the store, and `doctor` says why.
func (a *app) leaveEvents(cmd *cobra.Command) {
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
	ctx, cancel := context.WithTimeout(context.Background(), eventsLook)
	defer cancel()
	due := true // a store that is too busy to tell is left to the child
	if s.BeginEvents(ctx) == nil {
		found, err := s.Outbox().DueWithin(ctx, eventsLinger)
		due = found || err != nil
	}
	if !due {
		return
	}
	lock, err := senderLock(context.Background(), s)
	if err != nil {
		return
	}
	if free, _ := lock.TryLock(); lock.Close() != nil || !free {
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
