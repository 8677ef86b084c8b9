package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const resumable = "id of an unknown write, an approval or a run, to go on from its kept request."

func (s *Session) execTool() *toolset.Tool {
	inputs := doc.Of("tool", toolField(), "args", toolset.Field("object",
		`{"params":{path and query values},"body":…,"headers":{…}}, as errand_info describes. `+
			"Leave credentials out: they are added for you."))
	for name, schema := range s.OptionSchemas(true, true).All() {
		inputs.Set(name, schema)
	}
	inputs.Set("resume", toolset.Field("string",
		"In place of tool and args: the "+resumable+" It never applies a write twice."))
	return &toolset.Tool{
		Title: "Call an API", InputSchema: object(inputs), Destructive: true,
		Description: "Call an enabled API tool. Find it with errand_discover, and its arguments with errand_info. " +
			"Retries and rate limits are handled for you. The same write made again within a minute is not sent again: " +
			`it returns the first result with "replayed":true, or possible_duplicate if you have made another write ` +
			"since. To make two alike on purpose, give each its own key. " +
			"A failure has category, outcome, retryable and suggested_action.",
	}
}

func (s *Session) exec(ctx context.Context, c Call) (Reply, error) {
	given := c.Args
	if given.Get("resume") != nil && given.Get("resume") != "" {
		return s.resume(ctx, c)
	}
	given.Delete("resume")
	args, err := objectIn("args", given.Get("args"))
	if err != nil {
		return Reply{}, api.Ended(err)
	}
	var target struct {
		Tool string `json:"tool"`
	}
	if err := decode(doc.Of("tool", given.Get("tool")), &target, "tool"); err != nil {
		return Reply{}, api.Ended(err)
	}
	if !s.Offers(target.Tool) {
		return Reply{}, api.Ended(toolset.NotOffered(target.Tool))
	}
	given.Delete("tool")
	given.Delete("args")
	return s.call(ctx, c, target.Tool, args, given)
}

func (s *Session) resumeTool() *toolset.Tool {
	options := s.OptionSchemas(false, false)
	options.Delete("include")
	options.Set("resume", toolset.Field("string", "The "+resumable))
	return &toolset.Tool{
		Title: "Go on with a call", InputSchema: object(options, "resume"), Destructive: true,
		Description: "Go on with a call that stopped, without giving its arguments again. It never applies a write twice.",
	}
}

// resume is errand_resume, and errand_exec with an id in place of a tool.
func (s *Session) resume(ctx context.Context, c Call) (Reply, error) {
	var in struct {
		Resume string `json:"resume"`
		JQ     string `json:"jq"`
		Output string `json:"output"`
		Tool   string `json:"tool"` // a model may well name it, and the id says which it is
	}
	for _, name := range slices.Clone(c.Args.Keys()) { // some models fill in every field
		if slices.Contains([]string{"null", "false", `""`, "{}", "[]"}, string(doc.Marshal(c.Args.Get(name)))) {
			c.Args.Delete(name)
		}
	}
	if err := decode(c.Args, &in, "resume"); err != nil {
		const hint = "resume goes on from the kept request; give only the id"
		return Reply{}, fault.Hinted(fault.From(err, fault.Validation), hint)
	}
	if len(s.Only) > 0 {
		if _, err := s.mayHave(ctx, in.Resume); err != nil {
			return Reply{}, err
		}
	}
	return s.send(ctx, c, api.Request{Resume: in.Resume, JQ: in.JQ, Output: in.Output}), nil
}

// callListed calls an API's tool that is listed by itself. resolve gives its id, and the API's names for the arguments.
func (s *Session) callListed(
	ctx context.Context, c Call, resolve func(*doc.Object) (string, *doc.Object, error),
) (Reply, error) {
	chosen, err := objectIn(toolset.OptionsName, c.Args.Get(toolset.OptionsName))
	if err != nil {
		return Reply{}, api.Ended(err)
	}
	if s.Mode.Takes(chosen) {
		c.Args.Delete(toolset.OptionsName)
	} else { // they are refused with the arguments
		chosen = &doc.Object{}
	}
	id, args, err := resolve(c.Args)
	if err != nil {
		return Reply{}, api.Ended(err)
	}
	return s.call(ctx, c, id, args, chosen)
}

// call runs an API's tool with the options that the model has chosen.
func (s *Session) call(ctx context.Context, c Call, id string, args, chosen *doc.Object) (Reply, error) {
	o, err := toolset.DecodeOptions(chosen)
	if err != nil {
		const hint = "the API's own inputs go in params, body and headers, which errand_exec takes inside args"
		return Reply{}, api.Ended(fault.Hinted(fault.From(err, fault.Validation), hint))
	}
	r := api.Request{
		Tool: id, Args: args, Tenant: s.Caller.Tenant, Key: cmp.Or(c.Key, o.Key), JQ: o.JQ, Paginate: o.Paginate,
		Again: o.Again, Output: o.Output, DistinctFrom: slices.Concat(c.DistinctFrom, o.DistinctFrom),
		Poll: o.Poll, Include: o.Include,
	}
	if o.DryRun {
		return s.dryRun(ctx, r)
	}
	return s.send(ctx, c, r), nil
}

// send has the backend make a call, and words how it ended.
func (s *Session) send(ctx context.Context, c Call, r api.Request) Reply {
	r.Tenant, r.Wait, r.OnEvent = s.Caller.Tenant, c.Wait, c.OnEvent
	if c.Exec == nil {
		c.Exec = func(r api.Request) api.Answer { return s.Backend.Exec(ctx, s.Caller, r) }
	}
	answer := c.Exec(r)
	var reply Reply
	if answer.Err != nil {
		reply = s.Failure(ctx, answer.Err)
	} else {
		reply = s.success(ctx, answer.Result)
	}
	reply.Answer, reply.Tool = answer, r.Tool
	return reply
}

func (s *Session) dryRun(ctx context.Context, r api.Request) (Reply, error) {
	p, err := s.Backend.DryRun(ctx, s.Caller, r)
	switch {
	case err != nil:
		return Reply{}, err
	case p.Steps != nil || p.Method == catalog.ScriptMethod:
		fields := only(p, "warnings", "log", "data")
		fields.Set("dry_run", true)
		return s.answer(ctx, fields, "steps", doc.Marshal(append([]any{}, fieldsOf(p).List("steps")...))), nil
	}
	fields := doc.Of("dry_run", true, "method", p.Method, "url", p.URL, "headers", fieldsOf(p.Headers))
	return s.answer(ctx, fields, "body", p.Body), nil
}
