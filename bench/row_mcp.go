package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"
)

const (
	// FastMCP takes seconds to start.
	mostMCPStarts = 10
	inARow        = 30
)

func mcpBesideFastMCP(ctx context.Context, b *bench) ([]line, error) {
	if err := b.Install(ctx, "fastmcp"); err != nil {
		return nil, err
	}
	p, err := b.github(ctx, b.provider)
	if err != nil {
		return nil, err
	}
	errand := func() *exec.Cmd { return p.Command(ctx, "mcp", "serve") }
	peer := func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, b.Path(".tools/fastmcp/bin/python"), b.Path("bench/fastmcp_peer.py"),
			b.GitHub(), b.provider)
		cmd.Env = append(errand().Env, "FASTMCP_CHECK_FOR_UPDATES=off")
		return cmd
	}
	ready, peerReady, err := interleave(min(b.runs, mostMCPStarts), readyTrial(errand), readyTrial(peer))
	if err != nil {
		return nil, err
	}

	ours, err := startMCP(errand())
	if err != nil {
		return nil, err
	}
	defer ours.stop()
	theirs, err := startMCP(peer())
	if err != nil {
		return nil, err
	}
	defer theirs.stop()
	// An agent searches first, and the index stays in memory.
	if _, err := ours.callTrial("errand_discover", `{"intent":"get a repository"}`, "github.repos.get")(); err != nil {
		return nil, err
	}
	const args = `{"owner":"octo","repo":"hello"}`
	read := ours.callTrial("errand_exec", `{"tool":"github.repos.get","args":`+args+`}`, proof)
	peerRead := theirs.callTrial("reposget", args, proof)
	call, peerCall, err := interleave(b.runs, read, peerRead)
	if err != nil {
		return nil, err
	}
	memory, errOurs := statusMB(ours.cmd.Process.Pid, "VmHWM")
	peerMemory, errTheirs := statusMB(theirs.cmd.Process.Pid, "VmHWM")
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return nil, err
	}
	warm, peerWarm, err := interleave(max(b.runs/inARow, 3), warmed(read), warmed(peerRead))
	if err != nil {
		return nil, err
	}
	if err := b.checkAudit(ctx, p); err != nil {
		return nil, err
	}
	const beside = "FastMCP `from_openapi`"
	start := ratio("MCP with GitHub enabled: ready", ready, beside, peerReady, 0.02)
	start.result = fmt.Sprintf("%.3f×", float64(ready.median())/float64(peerReady.median()))
	burst := ratio(fmt.Sprintf("MCP: one of %d calls in a row", inARow), warm, beside, peerWarm, 0)
	burst.target = ""
	return []line{start, ratio("MCP: one call", call, beside, peerCall, 1.0/3), burst, {
		"MCP: peak memory", fmt.Sprintf("%.0f MB", memory), fmt.Sprintf("%s: %.0f MB", beside, peerMemory),
		fmt.Sprintf("%.2f×", memory/peerMemory), "≤ 0.25×", memory <= peerMemory/4,
	}}, nil
}

// warmed gives the median of a run of calls, which find the processor's caches as the last one left them.
func warmed(call trial) trial {
	return func() (_ time.Duration, err error) {
		times := make(timing, inARow)
		for i := range times {
			if times[i], err = call(); err != nil {
				return 0, err
			}
		}
		return times.median(), nil
	}
}

// readyTrial times a server from its start until it has listed its tools.
func readyTrial(command func() *exec.Cmd) trial {
	return func() (time.Duration, error) {
		start := time.Now()
		c, err := startMCP(command())
		if err != nil {
			return 0, err
		}
		defer c.stop()
		return time.Since(start), nil
	}
}

// mcpClient speaks the protocol by hand, so that no client's parsing is timed.
type mcpClient struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
	id     int
}

func startMCP(cmd *exec.Cmd) (c *mcpClient, err error) {
	c = &mcpClient{cmd: cmd}
	cmd.Stderr = &c.stderr
	if c.in, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c.out = bufio.NewReader(out)
	err = c.ask("initialize",
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`, "serverInfo")
	if err == nil {
		// The next request shows any failure.
		_, _ = fmt.Fprintln(c.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		err = c.ask("tools/list", `{}`, "inputSchema")
	}
	return c, err
}

// ask makes a request, whose reply must hold want. If it does not, the server is stopped.
func (c *mcpClient) ask(method, params, want string) error {
	c.id++
	_, err := fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.id, method, params)
	var reply []byte
	if err == nil {
		reply, err = c.out.ReadBytes('\n')
	}
	if err == nil && bytes.Contains(reply, []byte(want)) && !bytes.Contains(reply, []byte(`"isError":true`)) {
		return nil
	}
	c.stop()
	return errors.Join(err, fmt.Errorf("%v: %s gave %.1000s\n%.2000s", c.cmd, method, reply, &c.stderr))
}

func (c *mcpClient) callTrial(tool, args, want string) trial {
	params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, args)
	return func() (time.Duration, error) {
		return timed(func() error { return c.ask("tools/call", params, want) })
	}
}

func (c *mcpClient) stop() {
	c.in.Close()
	_ = c.cmd.Wait() // all that was needed of it has been checked
}
