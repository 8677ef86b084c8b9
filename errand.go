// Package errand runs API calls for agents and programs: validated, guarded by
// policy, authenticated, retried, audited, and never applied twice.
//
// Import a description and enable its tools with the errand command, then
// [Open] the project and call [Runtime.Exec]. The command does just that, so a
// program and the command share one journal, one audit and one set of limits.
package errand

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// Options configure a [Runtime]. The zero value does what the command does.
type Options struct {
	// Project is the folder that holds .errand. The default is $ERRAND_PROJECT,
	// or else the nearest project at or above the working folder.
	Project string
	// Home holds the journal, the audit and credentials. The default is
	// $ERRAND_HOME, or else ~/.errand.
	Home string
	// Database is the URL of a team's PostgreSQL store, to use in place of the one
	// under Home. If Home is not set either, the default is $ERRAND_DATABASE_URL.
	Database string
	// Server is the URL of an errand-server, which then makes the calls. No project or store
	// is opened here. If Project, Home and Database are not set, the default is $ERRAND_URL.
	Server string
	// Token is for Server. The default is $ERRAND_TOKEN, or else that of `errand login`.
	Token string
	// Transport makes each request. It must not retry or follow redirects. The
	// default honours the proxy variables and SSL_CERT_FILE.
	Transport http.RoundTripper
	// Confined says that requests come from a model and not from the owner.
	// Arguments then cannot set a credential or an idempotency key, Request.Again
	// needs a person's approval, dedupe_window_ms defaults to a minute, and files
	// are read and written only inside Files.
	Confined bool
	// Files is the folder of a confined runtime's files. By default it has none.
	Files string
}

// Runtime runs the calls of one project. It is safe for concurrent use, and
// each call sees the project's files as they are then.
type Runtime struct {
	backend service.Backend
	caller  api.Caller
}

// Open finds a project. Its error is an [*Error] of the category [CategoryConfig].
func Open(opts Options) (*Runtime, error) {
	backend, err := openBackend(opts)
	if err != nil {
		return nil, publicError(err)
	}
	caller, err := service.CallerFor(backend, opts.Confined, opts.Files)
	if err != nil {
		_ = backend.Close() // nothing has been used
		return nil, publicError(err)
	}
	return &Runtime{backend, caller}, nil
}

func openBackend(opts Options) (service.Backend, error) {
	if opts.Project == "" && opts.Home == "" && opts.Database == "" {
		opts.Server = cmp.Or(opts.Server, session.Address())
	}
	if opts.Server != "" {
		return client.New(client.Options{Server: opts.Server, Token: opts.Token, Home: opts.Home, Transport: opts.Transport})
	}
	if opts.Token != "" { // the calls would be made here, under other rules than were meant
		return nil, fault.New(fault.Config, "a token needs a server")
	}
	p, err := project.Find(opts.Project)
	if err != nil {
		return nil, err
	}
	if opts.Home == "" && opts.Database == "" {
		opts.Database = store.URL()
	}
	s, err := service.Open(service.Options{
		Project: p, Home: opts.Home, Database: opts.Database, Transport: opts.Transport,
	})
	if err != nil {
		return nil, err
	}
	s.FollowEvents(nil)
	return s, nil
}

// Close releases the runtime's files and connections. Call it once its calls have returned.
func (rt *Runtime) Close() error { return publicError(rt.backend.Close()) }

// MaskLog returns an output for the standard logger that masks what net/http
// quotes there, and passes every other entry on to w unchanged.
//
// When a provider sends more than its Content-Length, net/http logs the excess,
// which may be an echo of the credential. It has no setting for that, and the
// standard logger is the program's, so [Open] leaves this step to the program:
//
//	log.SetOutput(errand.MaskLog(os.Stderr))
func MaskLog(w io.Writer) io.Writer { return redact.HTTPLog{To: w} }

// ask returns an answer as the public type that has its JSON. It is the program that asks, and not a model.
func ask[T, In, Out any](ctx context.Context, rt *Runtime, op service.Op[In, Out], in In) (public T, err error) {
	out, err := op.Ask(ctx, rt.backend, api.Caller{}, in)
	if err != nil {
		return public, publicError(err)
	}
	text, err := doc.Encode(out)
	if err == nil {
		err = json.Unmarshal(text, &public)
	}
	return public, publicError(err)
}
