package editor

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/pasted"
)

// Codex passes a server few variables unless told, and without ERRAND_HOME the
// server would keep another journal than the user's commands. Its usual limit
// on a tool, a minute, is shorter than total_timeout_ms.
const codexTable = `[mcp_servers.errand]
command = %s
args = [%s]
env_vars = ["ERRAND_HOME"]
tool_timeout_sec = 120
`

func parseTOML(name string, text []byte) (config map[string]any, err error) {
	if err := toml.Unmarshal(text, &config); err != nil {
		why := ""
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			row, column := at.Position()
			name, why = fmt.Sprintf("%s:%d:%d", name, row, column), pasted.CauseAt(string(text), row)
		}
		return nil, fmt.Errorf("%s: %s%s", name, strings.TrimPrefix(err.Error(), "toml: "), why)
	}
	return config, nil
}

// tomlLists reports whether text is TOML that has a server.
func tomlLists(text []byte, server string) bool {
	config, _ := parseTOML("", text)
	servers, _ := config["mcp_servers"].(map[string]any)
	return servers[server] != nil
}

// inTOML adds the server as a table at the end.
func inTOML(args ...string) adder {
	for n, word := range args {
		args[n] = string(doc.Marshal(word))
	}
	return func(name, command string, text []byte) ([]byte, error) {
		if _, err := parseTOML(name, text); err != nil || tomlLists(text, serverName) {
			return nil, err
		}
		gap := ""
		if len(text) > 0 {
			if gap = "\n"; !bytes.HasSuffix(text, []byte("\n")) {
				gap = "\n\n"
			}
		}
		table := fmt.Sprintf(codexTable, doc.Marshal(command), strings.Join(args, ", "))
		text = append(bytes.Clone(text), inLinesOf(text, gap+table)...)
		if !tomlLists(text, serverName) {
			return nil, fmt.Errorf("%s: mcp_servers is not written as [mcp_servers.<name>] tables, "+
				"so no other can be added", name)
		}
		return text, nil
	}
}

// removeFromTOML cuts out a server's table and those under it. Comments after a table's last value are the next one's.
func removeFromTOML(text []byte, server string) (kept []byte) {
	var inside bool
	var comments, table []byte
	for line := range bytes.Lines(text) {
		words := bytes.TrimSpace(line)
		if bytes.HasPrefix(words, []byte("[")) {
			if _, err := parseTOML("", table); err == nil { // no list or text is still open, so the line heads a table
				inside, table = tomlLists(line, server), nil
				if !inside {
					kept = append(kept, comments...)
				}
			}
		}
		table = append(table, line...)
		switch {
		case !inside:
			kept, comments = append(kept, line...), nil
		case bytes.HasPrefix(words, []byte("#")):
			comments = append(comments, line...)
		case len(words) > 0:
			comments = nil
		}
	}
	return append(kept, comments...)
}
