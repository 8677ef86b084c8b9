package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/redact"
)

// ProjectFolder stands for the project's folder in a server's settings, which are shared between machines.
const ProjectFolder = "${workspaceFolder}"

// Given is a server as a person or an editor's file gives it: with a Command or a URL, secrets and all.
// Any text in it may name a variable, as ${NAME}, ${env:NAME}, ${input:name} or ${NAME:-default}.
type Given struct {
	Name         string
	Command      []string
	Dir, URL     string
	Env, Headers map[string]string
	// From names the editor's file. Folder is the folder that the file is for, as a path from the project's, or empty.
	From, Folder string
}

// Settings are a Given with its secrets taken out.
type Settings struct {
	MCP tool.MCP
	// URL is empty for a command.
	URL string
	// Parts say where the secrets go, and Secrets has the value of each.
	Parts   []tool.Auth
	Secrets []redact.Secret
}

// Auth returns the manifest's "auth" for the parts.
func (s *Settings) Auth() *tool.Auth {
	if len(s.Parts) == 0 {
		return &tool.Auth{Type: tool.AuthNone}
	}
	a := s.Parts[0]
	a.Also = s.Parts[1:]
	return &a
}

// splitter holds one Split in progress.
type splitter struct {
	Settings
	secretFinder
	prefix    string
	workspace string // what ProjectFolder means to the server
	variable  func(name string) string
	reference *regexp.Regexp
	err       error
}

// Split parts a server's secrets from what may be committed. variable returns a variable's value, or "".
func Split(g Given, variable func(name string) string) (*Settings, error) {
	s := &splitter{prefix: variableName(g.Name) + "_MCP_", variable: variable, secretFinder: newSecretFinder(),
		workspace: ProjectFolder,
		reference: regexp.MustCompile(`\$\{(?:env:|input:)?([\w.-]+)(:-[^}]*)?\}`)}
	if s.MCP.From = g.From; g.Folder != "" {
		s.workspace += "/" + g.Folder
	}
	if len(g.Command) > 0 {
		s.MCP.Env, s.MCP.Dir = s.plain(tool.InEnv, g.Env), s.expand(g.Dir)
		if g.Folder != "" && !strings.HasPrefix(s.MCP.Dir, ProjectFolder) && !filepath.IsAbs(s.MCP.Dir) {
			s.MCP.Dir = path.Join(g.Folder, s.MCP.Dir)
		}
		s.command(g.Command)
	} else {
		s.MCP.Headers = s.plain(tool.InHeader, g.Headers)
		s.url(g.URL)
	}
	return &s.Settings, s.err
}

// plain returns the values that are no secret, and takes the rest as credentials.
func (s *splitter) plain(in string, values map[string]string) map[string]string {
	kept := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := s.expand(values[name]); s.isSecret(name, value) {
			s.take(in, name, values[name], value)
		} else {
			kept[name] = value
		}
	}
	return kept
}

// command puts ${NAME} in the place of each secret argument.
func (s *splitter) command(words []string) {
	previous := ""
	for n, written := range words {
		lead, label := "", ""
		if flag, value, ok := strings.Cut(written, "="); ok && !strings.ContainsAny(flag, "/:$ ") {
			lead, label, written = flag+"=", flag, value
		} else if strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && previous != "-e" {
			label = previous
		}
		previous = words[n]
		value := s.expand(written)
		if strings.HasPrefix(value, "-") { // it is the next flag, and not the last one's value
			label = ""
		}
		if n > 0 && !s.inEnvironment(written) && s.isSecret(label, value) {
			name := fmt.Sprintf("ARGUMENT_%d", n)
			s.take(tool.InEnv, name, written, value)
			value = "${" + name + "}"
		}
		s.MCP.Command = append(s.MCP.Command, lead+value)
	}
}

// inEnvironment reports whether a word names one of the server's own secrets, which is filled in as it starts.
func (s *splitter) inEnvironment(word string) bool {
	return slices.ContainsFunc(s.Parts, func(a tool.Auth) bool {
		return a.In == tool.InEnv && strings.Contains(word, "${"+a.Name+"}")
	})
}

func (s *splitter) url(written string) {
	u, err := url.Parse(s.expand(written))
	if err != nil {
		s.err = cmp.Or[error](s.err, fault.New(fault.Validation, "its address is not a URL"))
		return
	}
	if u.User != nil {
		password, _ := u.User.Password()
		s.take(tool.InHeader, "Authorization", "", u.User.Username()+":"+password)
		s.Parts[len(s.Parts)-1].Type = tool.AuthBasic
	}
	query := map[string]string{}
	for name, values := range u.Query() {
		query[name] = values[0]
	}
	s.MCP.Query = s.plain(tool.InQuery, query)
	segments := strings.Split(u.EscapedPath(), "/")
	for n, segment := range segments {
		if value, _ := url.PathUnescape(segment); s.holdsSecret(value) {
			name := fmt.Sprintf("path_%d", n)
			s.take(tool.InPath, name, "", value)
			segments[n] = "{" + name + "}"
		}
	}
	s.URL = u.Scheme + "://" + u.Host + strings.Join(segments, "/")
	if _, err := project.ParseEndpoint(s.URL); err != nil {
		s.err = cmp.Or[error](s.err, fault.New(fault.Validation, "its address %w", err))
	}
}

// take makes a credential of a value. One that came from a variable is still read from it, whenever that is set.
func (s *splitter) take(in, name, written, value string) {
	part := tool.Auth{Type: tool.AuthAPIKey, In: in, Name: name, Env: []string{s.prefix + variableName(name)}}
	if token, ok := strings.CutPrefix(value, "Bearer "); ok && in == tool.InHeader {
		part.Prefix, written, value = new("Bearer "), strings.TrimPrefix(written, "Bearer "), token
	}
	if m := s.reference.FindStringSubmatch(written); m != nil && m[0] == written {
		part.Env = []string{referenced(m)}
	}
	s.Parts, s.Secrets = append(s.Parts, part), append(s.Secrets, redact.Secret(value))
}

func (s *splitter) expand(text string) string {
	return s.reference.ReplaceAllStringFunc(text, func(reference string) string {
		m := s.reference.FindStringSubmatch(reference)
		if reference == ProjectFolder {
			return s.workspace
		} else if s.inEnvironment(reference) {
			return reference
		}
		value := cmp.Or(s.variable(referenced(m)), strings.TrimPrefix(m[2], ":-"))
		if value == "" && m[2] == "" && s.err == nil {
			s.err = fault.Hinted(fault.New(fault.Config, "it needs %s, which has no value here", reference),
				"set %s, and run the command again", referenced(m))
		}
		if s.isSecret(m[1], value) {
			s.known = append(s.known, value)
		}
		return value
	})
}

// referenced returns the variable that a match of the reference pattern stands for.
func referenced(m []string) string {
	switch {
	case m[1] == "userHome":
		return "HOME"
	case strings.HasPrefix(m[0], "${input:"): // an editor would ask for it
		return variableName(m[1])
	}
	return m[1]
}

func variableName(name string) string {
	return strings.ToUpper(strings.ReplaceAll(importer.Snake(name), ".", "_"))
}
