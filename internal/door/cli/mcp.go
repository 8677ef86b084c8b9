package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/door/mcp"
	"github.com/errand/errand/internal/door/release"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
)

const (
	mcpTokenVariable = "ERRAND_MCP_TOKEN"
	shortestMCPToken = 16
)

type mcpFlags struct {
	tools, address, files, tenant string
	approveInClient               bool
}

func (a *app) mcpCommand() *cobra.Command {
	var f mcpFlags
	serve := &cobra.Command{
		Use:   "serve",
		Short: "Offer the enabled tools to an MCP client",
		Long: "Offer the enabled tools to an MCP client, on standard input and output or over HTTP.\n" +
			"`errand init --editor` tells an editor to run this.",
		Example: "  errand mcp serve\n  errand mcp serve --tools direct --files ./files\n  " + mcpTokenVariable +
			"=… errand mcp serve --http 8765",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := notEmpty(cmd, "tenant", "files", "http"); err != nil {
				return err
			}
			if f.tools != "search" && f.tools != "direct" {
				return fault.New(fault.Validation, "--tools must be search or direct, not %q%s", f.tools,
					fault.DidYouMean(f.tools, []string{"search", "direct"}))
			}
			return a.serveMCP(cmd.Context(), f)
		},
	}
	flags := serve.Flags()
	flags.StringVar(&f.tools, "tools", "search",
		"what is listed: a few tools that search and call the rest, or with direct each enabled tool")
	flags.StringVar(&f.address, "http", "",
		"serve Streamable HTTP on this `port` or loopback address, behind the token in $"+mcpTokenVariable)
	flags.StringVar(&f.files, "files", "", "the only `folder` whose files a model may upload or write (default: none)")
	flags.StringVar(&f.tenant, "tenant", "", "make every call on behalf of this end `user`")
	flags.BoolVar(&f.approveInClient, "approve-in-client", false,
		"let the person at the client answer approvals, in a form that the client shows")
	cmd := group("mcp", "Serve agents over the Model Context Protocol", serve)
	cmd.Example = "  errand mcp serve"
	return cmd
}

func (a *app) serveMCP(ctx context.Context, f mcpFlags) error {
	s, err := a.service(a.project)
	if err == nil {
		err = s.CheckSimulation(ctx)
	}
	if err != nil {
		return err
	}
	a.noteSimulation(s)
	door, err := mcp.New(s, mcp.Options{
		Files: f.files, Direct: f.tools == "direct", ApproveInClient: f.approveInClient, Version: release.Version(),
	})
	if err != nil {
		return err
	}
	defer door.Close()
	s.FollowEvents(a.warnOfEvents)
	if f.address != "" {
		return a.serveMCPOverHTTP(ctx, door.Server(f.tenant), f.address)
	}
	// Otherwise a client that leaves would kill the process, before its other calls are recorded.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if isTerminal(a.stdin) {
		fmt.Fprintln(a.stderr, "Waiting for an MCP client on standard input. To set one up, run `errand init --editor`.")
	}
	if err := door.Server(f.tenant).Serve(ctx, a.stdin, a.stdout); err != nil && !errors.Is(err, syscall.EPIPE) {
		return fault.New(fault.Validation, "the client's messages cannot be read: %w", err)
	}
	return nil
}

func (a *app) serveMCPOverHTTP(ctx context.Context, server *mcp.Server, address string) error {
	address, err := mcpAddress(address)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(os.Getenv(mcpTokenVariable))
	if len(token) < shortestMCPToken {
		e := fault.New(fault.Config, "--http needs a token of at least %d characters in $%s", shortestMCPToken,
			mcpTokenVariable)
		return fault.Hinted(e,
			"export %s=$(openssl rand -hex 32), and have the client send it as Authorization: Bearer", mcpTokenVariable)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fault.Hinted(fault.New(fault.Config, "%w", err), "give --http another port, or 0 for any free one")
	}
	defer listener.Close()
	url := "http://" + listener.Addr().String() + "/mcp"
	if a.json {
		err = a.printJSON(map[string]string{"url": url})
	} else {
		_, err = fmt.Fprintln(a.stdout, "Serving MCP at", url)
	}
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/mcp", server.Handler())
	web := &http.Server{Handler: mcp.Guard(token, routes), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// mcpAddress reads a port, or an address that only this machine can reach.
func mcpAddress(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		port = text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fault.New(fault.Validation, "--http takes a port, or an address such as 127.0.0.1:8765, not %q", text)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !project.Loopback(host) {
		return "", fault.New(fault.Validation, "--http serves this machine only, and %s is not a loopback address", host)
	}
	return net.JoinHostPort(host, port), nil
}
