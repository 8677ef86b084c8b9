package runs

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// storedRun is a run with its contents read. Any process that shares the store can open it.
type storedRun struct {
	runstore.Run
	// It has a workflow's program, or a script's code.
	program *arazzo.Program
	code    string
	inputs  *doc.Object
	outcome *interp.Outcome // nil until it has succeeded
	// regardless lets its steps' first calls past other callers' unknown writes.
	regardless bool
	// onStop runs in the transaction that stops it.
	onStop func(tx *store.Tx, told *fault.Error, steps []*runstore.Step) error
}

func (s *storedRun) result() *engine.Reply {
	return engine.JSONReply(s.outcome.Status, s.outcome.Outputs)
}

func (r *Runner) openRun(ctx context.Context, id string) (*storedRun, error) {
	s := &storedRun{}
	var contents runstore.Contents
	err := r.DB.Read(ctx, func(tx *store.Tx) error {
		row, err := runstore.Get(tx, id)
		if err == nil {
			s.Run = *row
			contents, err = runstore.Load(tx, id)
		}
		return err
	})
	if err == nil {
		err = r.readContents(ctx, s, contents)
	}
	if err == nil && contents.Outcome != nil {
		err = r.unseal(ctx, id, "outputs", contents.Outcome, &s.outcome)
	}
	return s, err
}

// scriptInputs are encrypted together, since a model puts in a script's text what it would put in arguments.
type scriptInputs struct {
	Code  string      `json:"code"`
	Input *doc.Object `json:"input"`
}

// scriptProgram stands for a script's text. It is a JSON string, which an earlier release cannot take for a workflow.
func (s *storedRun) scriptProgram() string {
	return strconv.Quote(scriptDigest(s.code, s.Only, s.TokenOnly))
}

func scriptDigest(code string, only, tokenOnly tool.Only) string {
	return journal.Hash(code, only.String(), tokenOnly.String())
}

func (r *Runner) contentsOf(ctx context.Context, s *storedRun) (runstore.Contents, error) {
	if s.program == nil {
		inputs, err := r.seal(ctx, s.ID, "inputs", scriptInputs{s.code, s.inputs})
		return runstore.Contents{Program: s.scriptProgram(), Inputs: inputs}, err
	}
	program, err := json.Marshal(s.program)
	if err != nil {
		return runstore.Contents{}, err
	}
	inputs, err := r.seal(ctx, s.ID, "inputs", s.inputs)
	return runstore.Contents{Program: string(program), Inputs: inputs}, err
}

func (r *Runner) readContents(ctx context.Context, s *storedRun, contents runstore.Contents) error {
	if strings.HasPrefix(contents.Program, `"`) {
		var both scriptInputs
		err := r.unseal(ctx, s.ID, "inputs", contents.Inputs, &both)
		s.code, s.inputs = both.Code, both.Input
		return err
	}
	if err := json.Unmarshal([]byte(contents.Program), &s.program); err != nil {
		return err
	}
	return r.unseal(ctx, s.ID, "inputs", contents.Inputs, &s.inputs)
}

// seal encrypts a part of a run. Inputs and replies are passwords and tokens as often as not.
func (r *Runner) seal(ctx context.Context, runID, part string, v any) ([]byte, error) {
	text, err := doc.Encode(v)
	if err != nil {
		return nil, err
	}
	return r.Credentials.Seal(ctx, runID+" "+part, text)
}

func (r *Runner) unseal(ctx context.Context, runID, part string, sealed []byte, into any) error {
	text, err := r.Credentials.Open(ctx, runID+" "+part, sealed)
	if _, worded := errors.AsType[*fault.Error](err); err != nil && !worded && ctx.Err() == nil {
		return fault.Hinted(fault.New(fault.Config, "%w", err),
			"restore the key. `errand runs show %s` tells what the run has done; --again starts another", runID)
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// opener lets a step send a file only if the run's inputs or its definition name
// it, so that no reply can have one uploaded. open is how this caller may open files.
func (s *storedRun) opener(open func(string) (*os.File, error)) func(string) (*os.File, error) {
	caller := api.Caller{}
	if s.Files != "" { // the run began confined, and stays so whoever resumes it
		caller.Files = api.Folder(s.Files)
	}
	if open == nil {
		open = caller.Open
	}
	return func(path string) (*os.File, error) {
		definition, _ := doc.From(s.program) // it is plain data
		if !api.NamesFile(s.inputs, path) && s.program == nil {
			return nil, errors.New("a script may send only a file that its input names")
		} else if !api.NamesFile(s.inputs, path) && !api.NamesFile(definition, path) {
			return nil, errors.New("a step may send only a file that the workflow or its inputs name")
		}
		return open(path)
	}
}
