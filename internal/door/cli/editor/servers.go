package editor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/text/doc"
)

// File is an editor's list of MCP servers.
type File struct {
	// Path is absolute, and Saved is what the file holds.
	Path    string
	Saved   []byte
	Servers []Server

	text []byte
	// key is where the servers stand.
	key string
	// own is errand's entry, or nil.
	own *doc.Object
}

// Server is one of a file's servers, other than errand.
type Server struct {
	mcp.Given
	// Unfit says why errand cannot stand in for it, or is empty.
	Unfit string

	only, except []any
}

// Offers reports whether the editor lets a model call the tool with this name.
func (s Server) Offers(name string) bool {
	return (s.only == nil || slices.Contains(s.only, any(name))) && !slices.Contains(s.except, any(name))
}

// UsualName reports whether a file is named as an editor's is. Its commands are run as it is imported, so a
// description that somebody downloaded must not pass for one.
func UsualName(path string) bool {
	usual := ".mcp.json mcp.json mcp_config.json mcp_settings.json cline_mcp_settings.json " +
		"claude_desktop_config.json settings.json config.toml"
	return slices.Contains(strings.Fields(usual), strings.ToLower(filepath.Base(path)))
}

// Lists reports whether a file seems to list MCP servers.
func Lists(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !UsualName(path) && info.Size() > 1<<20 {
		return false
	}
	f, err := Read(path)
	return UsualName(path) && f == nil || err == nil
}

// Read reads an editor's file. If it is sound but lists no servers, it is returned with the error.
func Read(path string) (_ *File, err error) {
	f := &File{}
	var root *doc.Object
	if f.Path, err = filepath.Abs(path); err == nil {
		f.Saved, err = doc.ReadFile(path, maxFileSize)
	}
	if err == nil {
		f.text, err = doc.Text(f.Saved)
	}
	if err == nil {
		root, err = f.parse(f.text)
	}
	if err != nil {
		return nil, fault.New(fault.Config, "%w", err)
	}
	keys := []string{"mcpServers", "mcp_servers", "servers"}
	at := slices.IndexFunc(keys, func(key string) bool { return root.Obj(key) != nil })
	if at < 0 || root.Has("asyncapi") {
		return f, fault.New(fault.Config, "%s lists no MCP servers: it has no object under %s", path,
			strings.Join(keys, " or "))
	}
	f.key, f.own = keys[at], root.Obj(keys[at]).Obj(serverName)
	for name, v := range root.Obj(f.key).All() {
		entry, _ := v.(*doc.Object)
		program := strings.TrimSuffix(filepath.Base(entry.Str("command")), ".exe")
		if name != serverName && program != serverName {
			f.Servers = append(f.Servers, serverOf(name, entry))
		}
	}
	if strings.EqualFold(filepath.Base(path), "settings.json") {
		f.braceVariables()
	}
	return f, nil
}

// braceVariables rewrites $NAME, which only Gemini CLI takes, as ${NAME}.
func (f *File) braceVariables() {
	bare := regexp.MustCompile(`\$([A-Za-z_]\w*)`)
	for _, s := range f.Servers {
		for _, values := range []map[string]string{s.Env, s.Headers} {
			for name, value := range values {
				values[name] = bare.ReplaceAllString(value, "$${${1}}")
			}
		}
	}
}

// Place returns a name for the file, and the folder that it is for, as paths from the project at root.
// The folder is empty if it is the project's, or if the file is the user's own and is for every folder.
func (f *File) Place(root string) (name, folder string) {
	dir, name := filepath.Split(f.Path)
	dir = filepath.Clean(dir)
	parent := filepath.Base(dir)
	if slices.Contains([]string{".cursor", ".vscode", ".codex", ".gemini"}, parent) {
		dir, name = filepath.Dir(dir), parent+"/"+name
	} else if name != ".mcp.json" {
		return name, ""
	}
	user, _ := os.UserHomeDir() // with none, no file is in it
	folder, err := filepath.Rel(root, dir)
	switch {
	case sameFile(dir, root) || err != nil:
		return name, ""
	case sameFile(dir, user):
		return "~/" + name, ""
	}
	folder = filepath.ToSlash(folder)
	return folder + "/" + name, folder
}

// CheckServes refuses a file whose entry for errand would not offer the tools of the project at root. Its servers
// would be gone from the editor.
func (f *File) CheckServes(root string) error {
	own := serverOf(serverName, f.own)
	if f.own != nil && own.Unfit != "" {
		return fault.Hinted(fault.New(fault.Config, "%s has an entry for errand, but %s", f.Path, own.Unfit),
			"mend it or take it out, and run the command again")
	}
	for n, word := range own.Command {
		served, joined := strings.CutPrefix(word, "--project=")
		if (joined || n > 0 && own.Command[n-1] == "--project") && filepath.IsAbs(served) && !sameFile(served, root) {
			return fault.Hinted(fault.New(fault.Config, "%s starts errand for another project, %s", f.Path, served),
				"run the command in that folder")
		}
	}
	return nil
}

// HasErrand reports whether the file had an entry for errand when it was read.
func (f *File) HasErrand() bool { return f.own != nil }

func (f *File) isTOML() bool { return strings.EqualFold(filepath.Ext(f.Path), ".toml") }

func (f *File) parse(text []byte) (*doc.Object, error) {
	if !f.isTOML() {
		return doc.ParseObject(f.Path, strict(text))
	}
	config, err := parseTOML(f.Path, text)
	if err != nil {
		return nil, err
	}
	converted, err := doc.From(map[string]any{"mcp_servers": config["mcp_servers"]})
	root, _ := converted.(*doc.Object)
	return root, err
}

// serverOf reads an entry, under the names that any of the editors gives its fields.
func serverOf(name string, entry *doc.Object) Server {
	s := Server{only: entry.List("enabled_tools"), except: slices.Concat(entry.List("disabled_tools"),
		entry.List("disabledTools"), entry.List("excludeTools"))}
	if entry.Has("includeTools") {
		s.only = entry.List("includeTools")
	}
	s.Given = mcp.Given{
		Name: name, Dir: entry.Str("cwd"), URL: cmp.Or(entry.Str("url"), entry.Str("serverUrl"), entry.Str("httpUrl")),
		Env: texts(entry.Obj("env")), Headers: texts(entry.Obj("headers"), entry.Obj("http_headers")),
	}
	if command := entry.Str("command"); command != "" {
		s.Command = []string{command}
		if _, err := os.Stat(command); err != nil && !entry.Has("args") { // some editors take a whole line
			s.Command = strings.Fields(command)
		}
		for _, word := range entry.List("args") {
			s.Command = append(s.Command, importer.Text(word))
		}
	}
	for _, variable := range entry.List("env_vars") {
		s.Env[importer.Text(variable)] = "${" + importer.Text(variable) + ":-}"
	}
	for header, variable := range texts(entry.Obj("env_http_headers")) {
		s.Headers[header] = "${" + variable + "}"
	}
	if variable := entry.Str("bearer_token_env_var"); variable != "" {
		s.Headers["Authorization"] = "Bearer ${" + variable + "}"
	}
	switch kind := cmp.Or(entry.Str("type"), entry.Str("transport")); {
	case entry.Bool("disabled") || entry.Get("enabled") == false:
		s.Unfit = "it is turned off"
	case kind == "sse" || kind == "ws":
		s.Unfit = fmt.Sprintf("its transport is %s, and errand speaks standard input and Streamable HTTP", kind)
	case entry.Has("envFile") || entry.Has("headersHelper"):
		s.Unfit = "it has an envFile or a headersHelper; write its values under env or headers, as ${NAME}"
	case entry.Get("args") != nil && entry.List("args") == nil, entry.Get("env") != nil && entry.Obj("env") == nil:
		s.Unfit = "its args must be a list, and its env an object"
	case len(s.Command) == 0 && s.URL == "":
		s.Unfit = "it has neither a command nor a url"
	}
	return s
}

func texts(objects ...*doc.Object) map[string]string {
	all := map[string]string{}
	for _, o := range objects {
		for name, v := range o.All() {
			all[name] = importer.Text(v)
		}
	}
	return all
}

// Replaced returns the file's text with errand, serving the project at root, in the place of the named servers.
func (f *File) Replaced(root, command string, names []string) ([]byte, error) {
	add, remove := inJSON(f.key, []any{"mcp", "serve", "--project", root}), f.removeFromJSON
	if f.isTOML() {
		add, remove = inTOML("mcp", "serve", "--project", root), removeFromTOML
	}
	for _, e := range editors() { // a project's own file names no path of this machine
		usualKey := (e.Name == "vscode") == (f.key == "servers")
		if sameFile(f.Path, filepath.Join(root, filepath.FromSlash(e.file))) && usualKey {
			add = e.add
		}
	}
	text, err := add(f.Path, command, f.text)
	if err != nil {
		return nil, fault.New(fault.Config, "%w", err)
	} else if text == nil {
		text = f.text
	}
	for _, name := range names {
		text = remove(text, name)
	}
	after, err := f.parse(text)
	if err != nil || slices.ContainsFunc(names, after.Obj(f.key).Has) {
		return nil, fault.Hinted(fault.New(fault.Config, "%s is laid out in a way that errand cannot edit", f.Path),
			"its servers are imported: take them out of it by hand, and add errand with `errand init --editor`")
	}
	return text, nil
}

func sameFile(a, b string) bool {
	one, errA := os.Stat(a)
	other, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(one, other)
}

// removeFromJSON cuts a server out with the comma before it, or if it is the first with the one after it.
func (f *File) removeFromJSON(text []byte, name string) []byte {
	bare := strict(text)
	object := startOf(bare, f.key)
	members := json.NewDecoder(bytes.NewReader(bare[object:]))
	_, _ = members.Token() // the opening brace
	for previous := object + 1; members.More(); {
		var value json.RawMessage
		key, _ := members.Token()
		if members.Decode(&value) != nil {
			break
		}
		end := object + int(members.InputOffset())
		if key == name {
			if previous == object+1 && members.More() {
				end += bytes.IndexByte(bare[end:], ',') + 1
			}
			return slices.Concat(text[:previous], text[end:])
		}
		previous = end
	}
	return text
}
