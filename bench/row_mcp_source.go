package main

import (
	"context"
	"fmt"
	"os/exec"
)

// guardedMCPRead has one client read from the protocol's own memory server, through errand and directly.
func guardedMCPRead(ctx context.Context, b *bench) ([]line, error) {
	if err := b.Install(ctx, "nodejs", "mcp-servers"); err != nil {
		return nil, err
	}
	p, err := b.Project()
	if err != nil {
		return nil, err
	}
	node, script := b.Program("node"), b.Path(".tools/mcp-servers/node_modules/.bin/mcp-server-memory")
	graph := "MEMORY_FILE_PATH=" + p.Dir + "/graph.jsonl"
	for _, args := range [][]string{
		{"get", "--mcp", fmt.Sprintf("'%s' '%s'", node, script), "--name", "memory", "--env", graph},
		{"add", "memory.*"},
		{"exec", "memory.create_entities", "--body",
			`{"entities":[{"name":"proof","entityType":"t","observations":[]}]}`},
	} {
		if _, err := p.Do(ctx, args...); err != nil {
			return nil, err
		}
	}
	guarded, err := startMCP(p.Command(ctx, "mcp", "serve"))
	if err != nil {
		return nil, err
	}
	defer guarded.stop()
	server := exec.CommandContext(ctx, node, script)
	server.Env = []string{graph}
	direct, err := startMCP(server)
	if err != nil {
		return nil, err
	}
	defer direct.stop()
	ours, theirs, err := interleave(b.runs, guarded.callTrial("errand_exec", `{"tool":"memory.read_graph"}`, "proof"),
		direct.callTrial("read_graph", `{}`, "proof"))
	if err != nil {
		return nil, err
	}
	if err := b.checkAudit(ctx, p); err != nil {
		return nil, err
	}
	return []line{added("A guarded read from a running MCP server", ours, "the server itself", theirs, 2)}, nil
}
