package toolset

import (
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// OptionsName holds the options of a call to a Tool, apart from the API's own inputs.
const OptionsName = "errand"

// Options is all that a model may choose about a call, besides its tool and arguments.
type Options struct {
	Key      string `json:"key"`
	JQ       string `json:"jq"`
	DryRun   bool   `json:"dry_run"`
	Paginate bool   `json:"paginate"`
	Poll     bool   `json:"poll"`
	Include  bool   `json:"include"`
	Again    bool   `json:"again"`
	Output   string `json:"output"`

	DistinctFrom []string `json:"distinct_from"`
}

// DecodeOptions reads what a model has chosen.
func DecodeOptions(chosen *doc.Object) (o Options, err error) {
	if id := chosen.Str("distinct_from"); id != "" { // one id may stand for a list of one
		chosen.Set("distinct_from", []any{id})
	}
	if err := doc.Decode(chosen, &o, "arguments"); err != nil {
		return o, fault.New(fault.Validation, "%w", err)
	}
	return o, nil
}

// OptionSchemas describes the options that bear on reads, on writes, or on both.
func (s Set) OptionSchemas(reads, writes bool) *doc.Object {
	o := doc.Of("jq", Field("string", "A jq filter over the reply, to keep only what you need."))
	o.Set("include", Field("boolean", "Add the reply's headers."))
	if reads {
		o.Set("paginate", Field("boolean", "Return every page of a list as one array."))
	}
	if writes {
		o.Set("key", Field("string", "A unique name for this write: calls with one key take effect once."))
		o.Set("poll", Field("boolean", "After a 202, wait for the work's result."))
		o.Set("dry_run", Field("boolean", "Show the request without sending it."))
		o.Set("again", Field("boolean", "Send a write again although it may have taken effect. A person must approve."))
		o.Set("distinct_from", doc.Of("type", "array", "items", doc.Of("type", "string"),
			"description", "Only after possible_duplicate: the earlier call_id, if you do mean another write."))
	}
	if s.Files != "" {
		o.Set("output", Field("string", "Save the reply as this file, in the owner's folder for files."))
	}
	return o
}

// Field returns the schema of a plain value.
func Field(kind, description string) *doc.Object {
	return doc.Of("type", kind, "description", description)
}

// HowToGiveFiles tells a model how to give a file.
func (s Set) HowToGiveFiles() string {
	const inline = `{"$text":"…"} or {"$base64":"…"}, with "filename" beside it if you like.`
	if s.Files == "" {
		return "Give a file's contents as " + inline
	}
	return `Give a file as {"$file":"<its path inside ` + s.Files + `>"}, or its contents as ` + inline
}

// Takes reports whether a model may choose these options.
func (m Mode) Takes(chosen *doc.Object) bool {
	return m != Bare || chosen.Len() == 0 || chosen.Len() == 1 && chosen.Has("distinct_from")
}
