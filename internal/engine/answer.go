package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/jq"
)

const defaultFilterLimit = 10 * time.Second

// Answer ends a call that Exec has made.
func (c *Call) Answer(ctx context.Context, reply *Reply, failure *fault.Error) api.Answer {
	if failure != nil {
		return c.Refuse(failure)
	}
	result := &api.Result{CallID: c.ID, Attempts: c.Attempts}
	if c.Record == nil {
		return c.Succeed(ctx, reply, result, journal.Receipt{})
	}
	result.Replayed, result.SettledBy = c.Record.Replay != nil, c.Record.SettledBy
	return c.Succeed(ctx, reply, result, c.Record.Receipt())
}

// Refuse is the answer for an error. It has a receipt if the error hands over an earlier call's result.
func (c *Call) Refuse(err error) api.Answer {
	answer := api.Answer{Err: c.Fail(err)}
	if r, ok := errors.AsType[*journal.Refusal](err); ok && answer.Err.Outcome == fault.Succeeded {
		answer.Receipt = c.receipt(r.Receipt)
	}
	return answer
}

// Succeed completes a result with a reply, whose body goes where the request asks for it.
func (c *Call) Succeed(ctx context.Context, r *Reply, result *api.Result, receipt journal.Receipt) api.Answer {
	result.StatusCode, result.Request, result.Outcome = r.Status, c.Target, fault.Succeeded
	answer := api.Answer{Result: result, Receipt: c.receipt(receipt)}
	if err := c.Present(ctx, r, result); err != nil {
		e := answer.Undelivered(err).Err
		if r.Lost != "" && answer.Receipt.Pending() {
			e = fault.Hinted(e, "the write took effect; get its result with a read. The same call is not sent again within "+
				"an hour, unless you add --again")
		}
		return api.Answer{Err: c.Fail(e)}
	}
	return answer
}

func (c *Call) receipt(r journal.Receipt) api.Receipt {
	return api.Receipt{ID: r.ID, Send: func(ctx context.Context) error { return r.Ack(store.Lingering(ctx), c.DB) }}
}

// Present puts the reply's body where the request asks for it.
func (c *Call) Present(ctx context.Context, r *Reply, result *api.Result) error {
	result.Data = json.RawMessage("null")
	result.Warnings = slices.Concat(c.RequestWarnings(), result.Warnings, c.Warnings)
	if c.inOtherWords {
		result.Warnings = append(result.Warnings, "this is the result of "+c.ID+", which has the same identity in other "+
			"words; this call's own words were not sent")
	}
	result.Location = r.Location
	if c.Request.Include {
		result.Headers = c.Headers(r)
	}
	if result.Replayed && c.asksForHeaders() && c.Headers(r) == nil {
		result.Warnings = append(result.Warnings, "this result's headers were not kept, since its first call did not "+
			"ask for them")
	}
	if r.Lost != "" {
		if ctx.Err() != nil {
			return fault.Stopped(ctx)
		}
		if c.filter != nil || c.Request.Output != "" || c.Request.Raw != nil {
			return fault.New(fault.Network, "%s", r.Lost)
		}
		result.Warnings = append(result.Warnings, "the call succeeded, but "+r.Lost)
		return nil
	}
	if c.filter != nil {
		outputs, err := c.runFilter(ctx, r)
		if err != nil {
			return err
		}
		if c.Request.Output == "" && c.Request.Raw == nil {
			result.Data = jq.One(outputs)
			return nil
		}
		r = &Reply{}
		r.Body = lines(outputs)
	}
	switch {
	case c.Request.Output != "":
		return c.Save(r, result, c.Request.Output)
	case c.Request.Raw != nil:
		return c.writeRaw(r)
	case r.File != "" || r.Binary():
		return c.Save(r, result, "")
	}
	if data := r.Data(); data != nil {
		result.Data = data
		c.filterForModel(ctx, result)
	}
	return nil
}

// filterForModel applies the tool's default filter to a model's own call. The model did not choose that filter, and
// a glob may have given it to a reply of another form, so a failure costs only a warning.
func (c *Call) filterForModel(ctx context.Context, result *api.Result) {
	text := c.Entry.Tool.Filter
	if text == "" || !c.Caller.Model || !c.Direct && !c.Scripted || c.Request.JQ != "" {
		return
	}
	var outputs []json.RawMessage
	filter, err := jq.Compile(text)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, defaultFilterLimit)
		defer cancel()
		outputs, err = filter.Run(ctx, result.Data)
	}
	if err != nil {
		result.Warnings = append(result.Warnings, "data is whole, since the tool's default jq filter failed on it")
		return
	}
	result.Data = jq.One(outputs)
}

// Deadline is when total_timeout_ms ends for a call that has been made, or zero if it does not.
func (c *Call) Deadline() time.Time { return c.deadline }

func (c *Call) runFilter(ctx context.Context, r *Reply) ([]json.RawMessage, error) {
	if r.File != "" {
		return nil, fault.New(fault.Validation, "its reply is longer than max_response_bytes, so it was saved to %s and "+
			"not filtered", r.File)
	}
	if r.Binary() {
		return nil, fault.New(fault.Validation, "its reply is binary (%s), which jq cannot filter", r.MediaType())
	}
	if !c.deadline.IsZero() { // a reply that came at the last moment still gets its filter
		var cancel context.CancelFunc
		ctx, cancel = fault.WithTimeout(ctx, totalTimeout, max(time.Until(c.deadline), time.Second))
		defer cancel()
	}
	outputs, err := c.filter.Run(ctx, r.Data(), c.headersFor(c.Request.JQ, r))
	if err != nil && !errors.Is(err, context.Canceled) {
		err = fault.New(fault.Validation, "the jq filter failed: %w", err)
	}
	return outputs, err
}

// lines writes a filter's outputs as `jq -r` does.
func lines(outputs []json.RawMessage) (text []byte) {
	for _, o := range outputs {
		var s string
		if o[0] == '"' && json.Unmarshal(o, &s) == nil {
			o = []byte(s)
		}
		text = append(append(text, o...), '\n')
	}
	return text
}

func (c *Call) writeRaw(r *Reply) error {
	if !r.Streamed {
		body, err := r.open()
		if err != nil {
			return err
		}
		defer body.Close()
		if _, err := io.Copy(c.Request.Raw, body); err != nil {
			return fault.New(fault.Internal, "its reply could not be passed on: %w", err)
		}
	}
	if c.Record == nil {
		r.Discard()
	}
	return nil
}

// Save puts the body in the named file, or else in one under the home.
func (c *Call) Save(r *Reply, result *api.Result, name string) (err error) {
	if name == "" && r.File == "" {
		f, err := c.createDownload(r, c.Attempts)
		if err != nil {
			return fmt.Errorf("its reply could not be saved: %w", err)
		}
		f.Close()
		name = f.Name()
	}
	result.ContentType, result.Bytes = r.ContentType, int64(len(r.Body))
	if info, err := os.Stat(r.File); err == nil {
		result.Bytes = info.Size()
	}
	result.SavedTo, err = filepath.Abs(cmp.Or(name, r.File))
	if err != nil || name == "" {
		return err
	}
	body, err := r.open()
	if err == nil {
		defer body.Close()
		err = api.WriteOutput(name, body)
	}
	if err != nil {
		return fmt.Errorf("its reply could not be written to %s: %w", name, err)
	}
	if c.Record == nil { // a journalled reply may be asked for again
		r.Discard()
	}
	return nil
}
