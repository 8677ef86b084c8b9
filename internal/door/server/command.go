package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/errand/errand/internal/door/release"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/keypair"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/screen"
	"github.com/errand/errand/internal/tokens"
)

// flags are the command's, where they are not Options.
type flags struct {
	Options
	listen, certificate, key, tools string
	proxies                         []string
	uploadMiB                       int64
	grace                           time.Duration
}

// Main runs the command line of this process and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	cmd, err := command(log).ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	e := fault.From(err, fault.Validation)
	if cmd.HasParent() && term.IsTerminal(int(os.Stderr.Fd())) {
		// A person who manages tokens or grants is not reading a log.
		fmt.Fprintln(os.Stderr, "error:", screen.Line(e.Message))
		if e.Hint != "" {
			fmt.Fprintln(os.Stderr, "hint:", screen.Line(e.Hint))
		}
	} else {
		log.Error("failed", "error", e.Message, "category", e.Category, "suggested_action", e.Hint)
	}
	if e.Category == fault.Validation || e.Category == fault.Config {
		return 2
	}
	return 1
}

// Tree returns the commands, for the reference and the tests of the docs.
func Tree() *cobra.Command { return command(slog.New(slog.DiscardHandler)) }

func command(log *slog.Logger) *cobra.Command {
	f := flags{Options: Options{Database: store.URL(), Environ: os.Environ(), Log: log, Version: release.Version()}}
	cmd := &cobra.Command{
		Use: "errand-server", Short: "Run one project's calls for a team: an HTTP API, MCP and the console",
		Args: cobra.NoArgs,
		Long: `Run one project's calls for a team: an HTTP API, MCP and the console. The store is SQLite under
$ERRAND_HOME, or the PostgreSQL database in $ERRAND_DATABASE_URL, which any number of replicas can share.
Nothing but health is served without a token; make the first with "errand-server token create".`,
		Example: `  errand-server token create ada --role admin
  errand-server
  errand-server --listen :8443 --tls-cert cert.pem --tls-key key.pem`,
		Version: f.Version, SilenceErrors: true, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.serve(cmd.Context()) },
	}
	set := cmd.Flags()
	set.StringVar(&f.Project, "project", "", "the project's `folder` (default: $ERRAND_PROJECT, or the nearest one above)")
	set.StringVar(&f.listen, "listen", "127.0.0.1:7434",
		"the `address` to listen on; any but loopback needs TLS or a trusted proxy")
	set.StringVar(&f.certificate, "tls-cert", "", "a PEM `file` with the certificate chain")
	set.StringVar(&f.key, "tls-key", "", "a PEM `file` with its key")
	set.StringSliceVar(&f.proxies, "trusted-proxy", nil,
		"take plain HTTP from this address or `range`, which has ended TLS")
	set.IntVar(&f.MaxCalls, "max-calls", defaultMaxCalls, "the most calls in flight")
	set.Int64Var(&f.uploadMiB, "max-upload", defaultMaxUpload>>20, "the most `MiB` in one call's files")
	set.DurationVar(&f.grace, "drain", 25*time.Second, "how long calls in flight may take after SIGTERM")
	set.StringVar(&f.tools, "mcp-tools", "search", "what MCP lists: search, or with direct each enabled tool")
	set.Bool("json", true, "log JSON, as is always done")
	open := func() (*store.DB, error) {
		dir, err := home.Locate("")
		return store.At(dir, f.Database), err
	}
	cmd.AddCommand(access.TokenCommand(open), grantCommand(open))
	return cmd
}

func (f *flags) check() error {
	for _, text := range f.proxies {
		prefix, err := netip.ParsePrefix(text)
		if ip, notOne := netip.ParseAddr(text); notOne == nil {
			prefix, err = ip.Prefix(ip.BitLen())
		}
		if err != nil {
			return fault.New(fault.Config, "--trusted-proxy takes an address or a range such as 10.0.0.0/8, not %q", text)
		}
		f.Proxies = append(f.Proxies, prefix)
	}
	host, _, err := net.SplitHostPort(f.listen)
	switch f.MaxUpload, f.DirectTools = f.uploadMiB<<20, f.tools == "direct"; {
	case err != nil:
		return fault.New(fault.Config, "--listen takes an address such as 127.0.0.1:7434 or :8443, not %q", f.listen)
	case (f.certificate == "") != (f.key == ""):
		return fault.New(fault.Config, "--tls-cert and --tls-key go together")
	case !project.Loopback(host) && f.certificate == "" && len(f.Proxies) == 0:
		return fault.Hinted(fault.New(fault.Config, "on %s tokens would cross the network in the clear", f.listen),
			"give --tls-cert and --tls-key, or name the proxy that ends TLS with --trusted-proxy")
	case f.MaxCalls < 1 || f.MaxCalls > 1<<20 || f.uploadMiB < 1 || f.uploadMiB > 1<<20 || f.grace < 0:
		return fault.New(fault.Config,
			"--max-calls and --max-upload must be between 1 and %d, and --drain must not be negative", 1<<20)
	case f.tools != "search" && !f.DirectTools:
		return fault.New(fault.Config, "--mcp-tools must be search or direct, not %q", f.tools)
	}
	return nil
}

func (f *flags) serve(ctx context.Context) error {
	defer tuneCollector()()
	if err := f.check(); err != nil {
		return err
	}
	if wantsTraces(f.Log) {
		traces, err := exportTraces(ctx, f.Log)
		if err != nil {
			return fault.New(fault.Config, "spans cannot be exported: %w", err)
		}
		f.Traces = traces
		defer func() {
			flush, cancel := context.WithTimeout(context.Background(), 3*time.Second)
			defer cancel()
			_ = traces.Shutdown(flush) // the exporter logs its own failures
		}()
	}
	s, err := Open(f.Options)
	if err != nil {
		return err
	}
	listener, url, err := f.open()
	if err == nil {
		defer listener.Close()
		err = s.announce(ctx, url)
	}
	if err != nil {
		_ = s.Close() // nothing was served
		return err
	}
	if err := errors.Join(s.Serve(ctx, listener, f.grace), s.Close()); err != nil {
		return fault.From(err, fault.Internal)
	}
	f.Log.Info("stopped")
	return nil
}

func (f *flags) open() (_ net.Listener, url string, err error) {
	config := &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	if f.certificate != "" {
		files, err := keypair.Open(f.certificate, f.key, f.Log)
		if err != nil {
			return nil, "", fault.New(fault.Config, "the certificate cannot be used: %w", err)
		}
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return files.Current(), nil }
	}
	listener, err := net.Listen("tcp", f.listen)
	switch {
	case err != nil:
		return nil, "", fault.Hinted(fault.New(fault.Config, "%w", err), "give --listen another address")
	case f.certificate != "":
		return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// announce fails on a store that waiting would not mend.
func (s *Server) announce(ctx context.Context, url string) error {
	made, err := tokens.List(ctx, s.service.Accounts)
	if err != nil && !fault.From(err, fault.Internal).Retryable {
		return err
	}
	s.opts.Log.Info("listening", "url", url, "store", s.service.DB.Path(), "version", s.opts.Version)
	if notice := s.service.Simulation.Notice(); notice != "" {
		s.opts.Log.Warn("this server is set up for a test", "detail", notice)
	}
	for _, broken := range s.service.BrokenFiles(ctx) { // it starts all the same, since a mended file needs no restart
		s.opts.Log.Error("calls will fail until the project is mended", "error", broken.Error())
	}
	if err != nil {
		s.opts.Log.Error("not ready", "error", err.Error())
	} else if len(made) == 0 {
		s.opts.Log.Warn("there is no service token yet", "suggested_action", "errand-server token create <name> --role admin")
	}
	return nil
}
