package mcpcall

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth/clientcert"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/request"
)

// inherited are the variables that a child gets from errand. The rest may hold other providers' keys.
const inherited = "HOME PATH LOGNAME SHELL TERM USER TMPDIR LANG LC_ALL TZ " +
	"HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE NODE_EXTRA_CA_CERTS " +
	"APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP " +
	"USERNAME USERPROFILE"

// Server is an MCP server, with what one caller shows it.
type Server struct {
	Integration *project.Integration
	Endpoint    string
	Credential  []request.Extra
	// Account is the same for each token of one sign-in, which can therefore share a session.
	Account string
	// Certificate is nil if it shows none.
	Certificate *clientcert.Identity
}

func (s Server) starts() bool { return strings.HasPrefix(s.Endpoint, tool.Stdio) }

func (s Server) settings() *tool.MCP { return cmp.Or(s.Integration.MCP, &tool.MCP{}) }

// identity differs between two servers that cannot share a session. It holds secrets.
func (s Server) identity() string {
	fixed := slices.DeleteFunc(slices.Clone(s.Credential), func(e request.Extra) bool { return e.In == tool.InHeader })
	text, _ := json.Marshal([]any{s.Endpoint, s.Integration.MCP, s.Account, fixed}) // plain data always marshals
	return string(text) + cmp.Or(s.Certificate, &clientcert.Identity{}).ID
}

// Address returns where a server that has a URL is called, and the headers of each request.
func (s Server) Address() (*url.URL, http.Header, error) {
	var extras []request.Extra
	for in, values := range map[string]map[string]string{
		tool.InHeader: s.settings().Headers, tool.InQuery: s.settings().Query,
	} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			extras = append(extras, request.Extra{In: in, Name: name, Value: values[name]})
		}
	}
	blank, err := request.Bind(&tool.Tool{Method: http.MethodGet}, nil, request.Options{})
	if err != nil {
		return nil, nil, err
	}
	endpoint := s.Endpoint
	// An endpoint loses the slash at its end, but to a server that can be another address.
	if slices.Contains([]string{s.Integration.Production, s.Integration.Sandbox}, endpoint+"/") {
		endpoint += "/"
	}
	wire, err := blank.Encode(endpoint, append(extras, s.Credential...)...)
	if err != nil {
		return nil, nil, err
	}
	return wire.URL, wire.Header, nil
}

// command returns the child to start, in the project at root.
func (s Server) command(root string) *exec.Cmd {
	settings, env, pairs := s.settings(), []string{}, []string{mcp.ProjectFolder, root}
	for name := range strings.FieldsSeq(inherited) {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, e := range s.Credential {
		if e.In == tool.InEnv {
			env, pairs = append(env, e.Name+"="+e.Value), append(pairs, "${"+e.Name+"}", e.Value)
		}
	}
	fill := strings.NewReplacer(pairs...).Replace
	for name, value := range settings.Env {
		env = append(env, name+"="+fill(value))
	}
	var words []string
	for _, word := range settings.Command {
		words = append(words, fill(word))
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env, cmd.Dir = env, fill(settings.Dir)
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(root, cmd.Dir)
	}
	return cmd
}
