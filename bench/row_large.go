package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/e2e/rig"
)

const (
	largeArguments = 15_000_000
	largeReply     = 60_000_000

	warehouse = `
openapi: 3.1.0
info: {title: Warehouse, version: "1"}
components:
  schemas:
    Item: {type: object, properties: {id: {type: integer}, name: {type: string}, tags: {type: array, items: {type: string}}}}
paths:
  /imports:
    post:
      operationId: import
      requestBody: {content: {application/json: {schema: {type: object, properties: {
        text: {type: string},
        items: {type: array, items: {$ref: "#/components/schemas/Item"}},
        numbers: {type: array, items: {type: integer}}}}}}}
      responses: {"200": {description: Done}}
  /document:
    get: {operationId: document, responses: {"200": {description: Done}}}
  /table:
    get: {operationId: table, responses: {"200": {description: Done}}}
  /exports:
    get: {operationId: list, responses: {"200": {description: Done}}}
    post: {operationId: export, responses: {"200": {description: Done}}}
`
)

// largeCall is a call whose arguments or reply have size bytes.
type largeCall struct {
	work, tool, args string
	size, limit      float64
}

// listOf returns a JSON array of about size bytes.
func listOf(size int, item func(i int) string) string {
	var list strings.Builder
	list.WriteString("[" + item(0))
	for i := 1; list.Len() < size; i++ {
		list.WriteString("," + item(i))
	}
	return list.String() + "]"
}

func record(i int) string {
	return fmt.Sprintf(`{"id":%d,"name":"item %[1]d","tags":["new","sale"]}`, i)
}

func largeCalls() []largeCall {
	sending := func(what, field, value string) largeCall {
		args := `{"body":{"` + field + `":` + value + `}}`
		return largeCall{"15 MB of arguments, " + what, "warehouse.import", args, largeArguments, 15}
	}
	return []largeCall{
		sending("one text", "text", `"`+strings.Repeat("words ", largeArguments/6)+`"`),
		sending("records of 55 bytes", "items", listOf(largeArguments, record)),
		sending("numbers of 7 digits", "numbers", listOf(largeArguments, func(i int) string { return fmt.Sprint(1e6 + i) })),
		{"a read's reply of 60 MB", "warehouse.list", `{}`, largeReply, 4},
		{"a read's reply of 60 MB, as CSV", "warehouse.table", `{}`, largeReply, 4},
		{"a read's reply of 60 MB, in one field", "warehouse.document", `{}`, largeReply, 4},
		{"a write's reply of 60 MB", "warehouse.export", `{}`, largeReply, 4},
	}
}

func (c largeCall) peak(where string, mb float64) line {
	times := mb * 1e6 / c.size
	return line{"Peak memory " + where + ": " + c.work, fmt.Sprintf("%.0f MB", mb), fmt.Sprintf("%.0f MB", c.size/1e6),
		fmt.Sprintf("%.1f×", times), fmt.Sprintf("≤ %.0f×", c.limit), times <= c.limit}
}

func newWarehouse() *httptest.Server {
	export := `{"by":"` + proof + `","items":` + listOf(largeReply, record) + `}`
	table := strings.Repeat(proof+",1042,an item\n", largeReply/len(proof+",1042,an item\n"))
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/exports":
			_, _ = io.WriteString(w, export)
		case "/document":
			fmt.Fprintf(w, `{"by":%q,"content":"%s"}`, proof, strings.Repeat("dGV4dCA9", largeReply/8))
		case "/table":
			w.Header().Set("Content-Type", "text/csv")
			_, _ = io.WriteString(w, table)
		default:
			fmt.Fprintf(w, `{"by":%q}`, proof)
		}
	}))
}

func largeCallMemory(ctx context.Context, b *bench) (lines []line, err error) {
	provider := newWarehouse()
	defer provider.Close()
	teamOf, err := b.BuildServer(ctx)
	if err != nil {
		return nil, err
	}
	pg, err := b.Postgres(ctx)
	if err != nil {
		return nil, err
	}
	defer pg.Stop()
	for _, c := range largeCalls() {
		p, err := b.Project()
		if err != nil {
			return lines, err
		}
		if err := p.Define(ctx, "warehouse", warehouse, provider.URL); err != nil {
			return lines, err
		}
		mb, err := b.peakOfCommand(ctx, p, c)
		if err != nil {
			return lines, err
		}
		if lines = append(lines, c.peak("of `exec`", mb)); c.size == largeReply {
			if mb, err = peakOfMCP(ctx, p, c); err != nil {
				return lines, err
			}
			lines = append(lines, c.peak("of `mcp serve`", mb))
		}
		p.Env = []string{"ERRAND_DATABASE_URL=" + pg.URL, "ERRAND_VAULT_KEY=" + strings.Repeat("k", 32)}
		served, err := b.serveLarge(ctx, teamOf(p), c)
		if lines = append(lines, served...); err != nil {
			return lines, err
		}
	}
	return lines, nil
}

// peakOfCommand goes through a small process, since a child's peak is never less than its parent's size at the fork.
func (b *bench) peakOfCommand(ctx context.Context, p *rig.Project, c largeCall) (mb float64, err error) {
	file := filepath.Join(p.Dir, "args.json")
	if err := os.WriteFile(file, []byte(c.args), 0o600); err != nil {
		return 0, err
	}
	call := p.Command(ctx, "exec", c.tool, "--args", "@"+file)
	cmd := b.peer(ctx, "peak", call.Args...)
	cmd.Dir, cmd.Env = call.Dir, call.Env
	out, err := cmd.CombinedOutput()
	if _, unread := fmt.Sscan(string(out), &mb); err != nil || unread != nil {
		return 0, fmt.Errorf("%s: %w: %.1000s", c.work, errors.Join(err, unread), out)
	}
	return mb, nil
}

// peakOfMCP makes the call as a model, who gets a preview and a handle.
func peakOfMCP(ctx context.Context, p *rig.Project, c largeCall) (float64, error) {
	client, err := startMCP(p.Command(ctx, "mcp", "serve"))
	if err != nil {
		return 0, err
	}
	defer client.stop()
	if _, err := client.callTrial("errand_exec", fmt.Sprintf(`{"tool":%q,"key":"large"}`, c.tool), "res_")(); err != nil {
		return 0, err
	}
	return statusMB(client.cmd.Process.Pid, "VmHWM")
}

// serveLarge makes the call through a new replica, while another token makes one small write after another.
func (b *bench) serveLarge(ctx context.Context, team rig.Team, c largeCall) ([]line, error) {
	name := filepath.Base(filepath.Dir(team.Dir))
	large, err := team.Token(ctx, "large-"+name, "agent")
	if err != nil {
		return nil, err
	}
	small, err := team.Token(ctx, "small-"+name, "agent")
	if err != nil {
		return nil, err
	}
	r, err := team.Serve(ctx, io.Discard)
	if err != nil {
		return nil, err
	}
	defer r.Stop(os.Kill)
	client, err := b.Project()
	if err != nil {
		return nil, err
	}
	client.Env = []string{"ERRAND_URL=" + r.URL, "ERRAND_TOKEN=" + large}
	other := newTarget(r.URL, small)
	write := func() (time.Duration, error) {
		began := time.Now()
		call := fmt.Sprintf(`{"tool":"warehouse.import","args":{"body":{"text":"%s %d"}}}`, name, other.writes.Add(1))
		_, err := other.send(http.MethodPost, "/v1/exec", call, proof)
		return time.Since(began), err
	}
	quiet, _, err := interleave(30, write, write)
	if err != nil {
		return nil, err
	}
	var clientMB, serverKB float64
	var meanwhile timing
	ended := make(chan error, 1)
	go func() {
		var err error
		clientMB, err = b.peakOfCommand(ctx, client, c)
		ended <- err
	}()
	for err == nil && (len(ended) == 0 || len(meanwhile) == 0) {
		var took time.Duration
		took, err = write()
		meanwhile = append(meanwhile, took)
	}
	if err = errors.Join(err, <-ended); err != nil {
		return nil, err
	}
	_, err = fmt.Sscan(procField(fmt.Sprintf("/proc/%d/status", r.Pid), "VmHWM"), &serverKB)
	return []line{c.peak("of a replica on PostgreSQL", serverKB*1024/1e6), c.peak("of its client", clientMB), {
		work: "Another token's write meanwhile", beside: "when quiet: " + quiet.String(),
		ours:   fmt.Sprintf("%s, the slowest %.0f ms", meanwhile, millis(slices.Max(meanwhile))),
		result: fmt.Sprintf("%.2f×", float64(meanwhile.median())/float64(quiet.median())),
	}}, err
}

// printPeak runs a command, which must print the proof, and prints its peak memory in MB.
func printPeak(args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	out, err := cmd.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte(proof)) || bytes.Contains(out, []byte(`"warnings"`)) {
		return errors.Join(err, fmt.Errorf("it printed %.500s", out[max(len(out)-500, 0):]))
	}
	fmt.Println(peakMB(cmd.ProcessState))
	return nil
}
