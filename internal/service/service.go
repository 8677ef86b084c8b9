// Package service is what every door calls. It opens a project's parts once, makes
// its calls, and answers for its tools and records within what each caller may see.
package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/discover"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/engine/graphqlcall"
	"github.com/errand/errand/internal/engine/httpcall"
	"github.com/errand/errand/internal/engine/mcpcall"
	"github.com/errand/errand/internal/engine/simcall"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/publicnet"
	"github.com/errand/errand/internal/roots"
	"github.com/errand/errand/internal/runs"
	"github.com/errand/errand/internal/simulation"
	"github.com/errand/errand/internal/store"
)

// Backend is a project: a [Service] in this process, or a client of a server that has one.
type Backend interface {
	// Exec makes a call, or resumes what it names. Ending ctx ends it, and its outcome is still recorded.
	Exec(context.Context, api.Caller, api.Request) api.Answer
	// Demo answers a call from the description's examples.
	Demo(context.Context, api.Caller, api.Request) api.Answer
	DryRun(context.Context, api.Caller, api.Request) (*api.Preview, error)
	Explain(context.Context, api.Caller, api.Request) (*api.Explanation, error)
	// CheckRules judges a call as if no limit had been used.
	CheckRules(context.Context, api.Caller, api.Request) ([]api.RuleVerdict, error)
	// Place identifies the write of a batch's line. That is empty for a read, and for a line that will fail unsent.
	Place(context.Context, api.Caller, api.Request) (*journal.Write, error)
	// Ask is called by [Op.Ask].
	Ask(context.Context, api.Caller, Question) error
	// Private returns the folders of this machine that hold its rules and secrets.
	Private() []string
	Close() error
}

// Options configure a Service.
type Options struct {
	// Cache, if set, holds the catalog's indexes in place of the home.
	Cache string
	// Project may be nil, for a service that answers only for the records of every project.
	Project *project.Project
	// Home, Database and Transport are as in errand.Options, but Database has no default.
	Home, Database string
	Transport      http.RoundTripper
	// Simulation, if set, replaces the variables of a test.
	Simulation *simulation.Settings
	// LazyRoots is for a process of errand's own that may make only one call. See [roots.Lazily].
	LazyRoots bool
}

// Service is a project with its store. It is safe for concurrent use, and sees the project's files as they are at each
// call.
type Service struct {
	Home string
	// DB has the records of calls, and State is the folder of their files. Simulated calls have their own.
	DB    *store.DB
	State string
	// Accounts has a server's tokens and sign-ins. It is DB, unless calls are simulated.
	Accounts   *store.DB
	Simulation simulation.Settings
	// Name is the project as the store's records name it. With no project, it and all below are zero.
	Name     string
	Project  *project.Project
	Catalog  *catalog.Catalog
	Searcher *discover.Searcher
	// Rules starts to read them on its first use, so that a command parses them while it looks up its tool.
	Rules func() *policy.Source
	Runs  *runs.Runner
	// Results keeps what is too long for a model, under handles.
	Results *longresult.Cache
	// Servers has the sessions with MCP servers.
	Servers *mcpcall.Pool
	// Credentials and Kept are set with no project too.
	Credentials *auth.Resolver
	Kept        *kept.Keeper

	engine *engine.Engine
	// scratch has the counts of a test. simulator is nil outside one, and faultsFit means that its globs were checked.
	scratch   *store.DB
	simulator *simcall.Protocol
	faultsFit atomic.Bool
	// ownTransports is empty when the caller brought one.
	ownTransports []*http.Transport
	closed        atomic.Bool
	sender        eventSender
}

// Open opens no file or connection until one is needed.
func Open(o Options) (*Service, error) {
	dir, err := home.Locate(o.Home)
	if err != nil {
		return nil, err
	}
	s := &Service{Home: dir, Project: o.Project}
	if o.Simulation != nil {
		s.Simulation = *o.Simulation
	} else if s.Simulation, err = simulation.FromEnv(); err != nil {
		return nil, err
	}
	s.openStores(o.Database)
	s.Kept = kept.New(s.DB, s.State)
	if o.Project == nil {
		s.Credentials = auth.New(s.DB, s.State, "")
		return s, nil
	}
	s.Name, s.Catalog = s.DB.Project(o.Project.Root), catalog.Open(o.Project, cmp.Or(o.Cache, dir))
	s.Catalog.FieldsRead = s.fieldsRead
	s.Searcher = discover.New(s.Catalog)
	s.Rules = sync.OnceValue(func() *policy.Source {
		source := policy.Open(o.Project)
		go func() { _, _ = source.Load() }() // the call's own Load reports any fault, and sees any later edit
		return source
	})
	s.Credentials = auth.New(s.DB, s.State, o.Project.Root)
	s.Credentials.OwnVariables = s.ownVariables
	s.Results = longresult.InMemory()
	if s.DB.Shared() {
		s.StoreResults()
	}
	dialer := &publicnet.Dialer{}
	supporting := o.Transport
	if o.Transport == nil {
		o.Transport, supporting = s.openTransports(dialer, o.LazyRoots)
	}
	s.Servers = &mcpcall.Pool{Root: o.Project.Root, Transport: o.Transport, Dialer: dialer}
	protocol := func(t *tool.Tool, around simcall.Around) engine.Protocol {
		web := httpcall.Protocol{Transport: o.Transport, Around: around}
		if t.Method == tool.MethodMCP {
			return s.Servers
		} else if t.GraphQL != nil {
			return graphqlcall.Protocol{HTTP: web}
		}
		return web
	}
	s.engine = &engine.Engine{
		Home: s.State, Project: s.Name, DB: s.DB, Catalog: s.Catalog, Credentials: s.Credentials, Rules: s.Rules,
		Transport: supporting, Dialer: dialer, Kept: s.Kept,
		Protocol: func(e *catalog.Entry) engine.Protocol { return protocol(e.Tool, nil) },
	}
	if s.Simulation.Active() {
		s.simulate(protocol)
	}
	s.Runs = &runs.Runner{Engine: s.engine}
	return s, nil
}

// openTransports returns one for calls, and one for what supports them. A client certificate's is a copy of that.
func (s *Service) openTransports(dialer *publicnet.Dialer, lazyRoots bool) (calls, supporting *http.Transport) {
	supporting = newTransport(dialer)
	if calls = supporting; lazyRoots {
		calls = roots.Lazily(newTransport(dialer))
	}
	s.ownTransports = []*http.Transport{calls, supporting}
	return calls, supporting
}

func newTransport(dialer *publicnet.Dialer) *http.Transport {
	return &http.Transport{
		Proxy:               publicnet.Proxy,
		DialContext:         dialer.Dial,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		// Shorter than servers' usual 5 s: a write on a connection that the
		// other end has just closed would be unknown for nothing.
		IdleConnTimeout: 4 * time.Second,
		// A call's own connect timeout is shorter; this frees what it abandons.
		TLSHandshakeTimeout: 2 * time.Minute,
	}
}

// BrokenFiles returns the faults in the project's files that every call would meet.
func (s *Service) BrokenFiles(ctx context.Context) []error {
	_, rules := s.Rules().Load()
	return slices.DeleteFunc([]error{s.Catalog.Check(ctx), rules}, func(err error) bool { return err == nil })
}

func (s *Service) fieldsRead() (func(*tool.Tool) []project.RuleField, error) {
	rules, err := s.Rules().Load()
	if err != nil {
		return nil, err
	}
	return rules.FieldsIn, nil
}

// Private implements Backend.
func (s *Service) Private() []string { return []string{s.Project.Dir, s.Home} }

// CallerFor returns the owner, or if confined is set a model that may use the files in one folder.
func CallerFor(b Backend, confined bool, files string) (api.Caller, error) {
	if !confined && files != "" {
		return api.Caller{}, fault.New(fault.Config, "a folder for files needs a confined runtime")
	} else if !confined {
		return api.Caller{}, nil
	}
	folder, err := api.NewFolder(files, b.Private()...)
	return api.Caller{Confined: true, Model: true, Files: folder}, err
}

// Close releases files and connections. Call it once the calls have returned.
func (s *Service) Close() error {
	s.StopEvents()
	s.closed.Store(true)
	s.Servers.Close()
	s.Credentials.Close()
	for _, t := range s.ownTransports {
		t.CloseIdleConnections()
	}
	if s.Catalog != nil {
		s.Runs.Close()
		s.Catalog.Close()
	}
	return errors.Join(s.Accounts.Close(), s.scratch.Close())
}

// TokenExchange returns what makes the token requests of a sign-in to an integration.
func (s *Service) TokenExchange(i *project.Integration, tenant string) (*oauth.Exchange, error) {
	tooling, err := s.Project.Tooling()
	if err != nil {
		return nil, err
	}
	settings, err := execution.Resolve(execution.Sources{Defaults: tooling.Defaults, Key: i.Key,
		Integration: i.ExecutionPolicy})
	row := audit.Attempt{Project: s.Name, Tenant: tenant, Integration: i.Provider}
	return &oauth.Exchange{Transport: s.engine.Transport, Policy: settings, DB: s.DB, Row: row}, err
}
