package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/door/console"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

func (a *app) uiCommand() *cobra.Command {
	var s scope
	var port uint16
	cmd := &cobra.Command{
		Use: "ui", Short: "Serve the web console, to approve calls and see what happened", Args: cobra.NoArgs,
		Long: `Serve the web console on 127.0.0.1 until interrupted. The link that is printed holds a token,
new at each start. Whoever has it can approve calls, so keep it from your agents.`,
		Example: "  errand ui\n  errand ui --all --port 0 --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			local, err := a.service(a.projectOrNone)
			if err != nil {
				return err
			}
			// A store that cannot be used is reported here, and not by every page.
			if err := local.DB.Read(cmd.Context(), func(*store.Tx) error { return nil }); err != nil {
				return err
			}
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				return fault.Hinted(fault.New(fault.Config, "cannot serve the console: %w", err),
					"if another `errand ui` is running, use its link; or choose another --port, where 0 is any free one")
			}
			defer listener.Close()
			a.noteSimulation(local)
			local.FollowEvents(a.warnOfEvents)
			token := rand.Text()
			if err := a.printConsoleLink("http://"+listener.Addr().String(), token); err != nil {
				return err
			}
			return serveConsole(cmd.Context(), listener, console.New(local, s.all), token)
		},
	}
	s.register(cmd)
	cmd.Flags().Uint16Var(&port, "port", 7433, "the `port` to listen on; 0 is any free one")
	return cmd
}

func (a *app) printConsoleLink(address, token string) error {
	link := address + "/#token=" + token // a fragment is never sent, so no log has it
	if a.json {
		return a.printJSON(map[string]string{"url": link, "address": address, "token": token})
	}
	_, err := fmt.Fprintf(a.stdout,
		"The console is at\n\n  %s\n\nWhoever has this link can approve calls. Ctrl+C stops it.\n", link)
	return err
}

func serveConsole(ctx context.Context, listener net.Listener, c *console.Console, token string) error {
	actor := console.Actor{Name: api.Caller{}.Who(), MayApprove: true, MaySettle: true, MayDisconnect: true}
	server := &http.Server{Handler: console.Local(c, token, actor), ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout: time.Minute}
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	defer c.Close()
	background.Go(func() { c.Follow(ctx) })
	background.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // a browser's spare connections would hold it up
		server.Close()
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
