package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/text/doc"
)

func (s *Session) scriptTool() *toolset.Tool {
	// The other tools say what these options do, and the list must stay short.
	inputs := doc.Of("code", doc.Of("type", "string"), "input", doc.Of("type", "object"),
		"key", doc.Of("type", "string"), "dry_run", toolset.Field("boolean", "Make only the reads, and list the writes."),
		"again", doc.Of("type", "boolean"), "distinct_from", doc.Of("type", "array", "items", doc.Of("type", "string")))
	return &toolset.Tool{
		Title: "Run a script", InputSchema: object(inputs, "code"), Destructive: true,
		Description: "Make many calls and read only what you return. code is the body of an async JavaScript function, " +
			"with input, log(…) and await call(id, args, {jq, paginate}), which gives an enabled tool's data or throws " +
			"its error. No imports or fetch. If it stops, the same code and input go on, and repeat no finished call.",
	}
}

func (s *Session) script(ctx context.Context, c Call) (Reply, error) {
	input, err := objectIn("input", c.Args.Get("input"))
	c.Args.Delete("input")
	var in struct {
		Code         string   `json:"code"`
		Key          string   `json:"key"`
		DryRun       bool     `json:"dry_run"`
		Again        bool     `json:"again"`
		DistinctFrom []string `json:"distinct_from"`
	}
	if err = cmp.Or(err, decode(c.Args, &in, "code")); err != nil {
		return Reply{}, api.Ended(err)
	}
	r := api.Request{
		Code: in.Code, Args: input, Only: s.Only, Tenant: s.Caller.Tenant, Key: cmp.Or(c.Key, in.Key), Again: in.Again,
		DistinctFrom: slices.Concat(c.DistinctFrom, in.DistinctFrom),
	}
	if in.DryRun {
		return s.dryRun(ctx, r)
	}
	return s.send(ctx, c, r), nil
}
