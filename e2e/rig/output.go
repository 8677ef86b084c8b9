package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// The types here restate the documented JSON rather than import errand's own,
// so that a renamed field fails a test.

// Run is what one run of errand left.
type Run struct {
	Args           []string
	Exit           int // -1 if a signal ended it
	Stdout, Stderr []byte
}

func (r Run) String() string {
	return fmt.Sprintf("errand %s: exit %d\nstdout: %.2000s\nstderr: %.2000s", strings.Join(r.Args, " "), r.Exit, r.Stdout, r.Stderr)
}

// Answer is the result of an exec, or its error.
type Answer struct {
	Data      json.RawMessage `json:"data"`
	Status    int             `json:"status_code"`
	CallID    string          `json:"call_id"`
	Attempts  int             `json:"attempts"`
	Outcome   string          `json:"outcome"`
	Replayed  bool            `json:"replayed"`
	Error     string          `json:"error"`
	Category  string          `json:"category"`
	Retryable bool            `json:"retryable"`
	Action    string          `json:"suggested_action"`
}

// Answer reads the run's one JSON object: on standard output if it succeeded,
// or else on standard error. The other stream must be empty.
func (r Run) Answer() (a Answer, err error) {
	text, other := r.Stdout, r.Stderr
	if r.Exit > 0 {
		text, other = other, text
	}
	if err := json.Unmarshal(text, &a); err != nil || len(other) > 0 {
		return a, fmt.Errorf("want one JSON object and nothing else from %v", r)
	}
	return a, nil
}

// Attempt is a line of `audit network --json`.
type Attempt struct {
	ID       string `json:"id"`
	CallID   string `json:"call_id"`
	Tool     string `json:"tool"`
	Attempt  int    `json:"attempt"`
	Host     string `json:"host"`
	Method   string `json:"method"`
	Path     string `json:"path"`
	Status   int    `json:"status"`
	Sent     bool   `json:"sent"`
	Finished bool   `json:"finished"`
	Outcome  string `json:"outcome"`
}

// Call is an entry of `calls list --json`.
type Call struct {
	ID      string `json:"call_id"`
	Outcome string `json:"outcome"`
	URL     string `json:"url"`
}

// Audit returns the project's attempts, newest first.
func (p *Project) Audit(ctx context.Context) (rows []Attempt, err error) {
	run, err := p.Do(ctx, "audit", "network", "--json")
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(run.Stdout) {
		var row Attempt
		if err := json.Unmarshal(line, &row); err != nil {
			return nil, fmt.Errorf("%w in a line from %v", err, run)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Calls returns the project's writes that `calls list` gives with these flags, newest first.
func (p *Project) Calls(ctx context.Context, flags ...string) ([]Call, error) {
	run, err := p.Do(ctx, append([]string{"calls", "list", "--json"}, flags...)...)
	if err != nil {
		return nil, err
	}
	var list struct {
		Calls []Call `json:"calls"`
	}
	err = json.Unmarshal(run.Stdout, &list)
	return list.Calls, err
}
