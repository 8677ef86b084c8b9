// Package tool is the compiled form of an API: what every importer produces,
// and all that a call needs to know.
package tool

import (
	"cmp"
	"encoding/json"
)

// API is one imported description.
type API struct {
	Title, Version string
	// Name is what the description calls itself, if it has a short name beside its title.
	Name string
	// Server is the default base URL with its variables filled in, and Sandbox a
	// server that the description marks as one. Either may be empty.
	Server, Sandbox string
	// Auth is the placement that most operations accept; nil if none is declared.
	Auth  *Auth
	Tools []*Tool
	// Warnings name what was left out or could not be enforced.
	Warnings []string
	// Refused says, by id, why an operation was left out. It is for a description
	// that is read in place, where no import shows its warnings.
	Refused map[string]string
}

// Tool is one operation. It refers to nothing outside itself.
type Tool struct {
	// ID is the importer's name for the operation, in lower snake case. The
	// catalog prefixes it and makes it unique.
	ID          string `json:"id"`
	Integration string `json:"integration,omitempty"` // provider.library@version
	OperationID string `json:"operation_id,omitempty"`
	Method      string `json:"method"`
	// Alias is a second id that the description gives the operation.
	Alias string `json:"alias,omitempty"`
	// Path is the template as the description spells it, so it may hold {+name},
	// a fixed ?query or a #fragment.
	Path string `json:"path"`
	// Plain is Path with each variable as {name}, where the description has a
	// spelling such as {id:[0-9]+}. Path stays as it is, since tools are pinned to it.
	Plain       string   `json:"plain,omitempty"`
	Summary     string   `json:"summary,omitempty"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Deprecated  bool     `json:"deprecated,omitempty"`

	Params []Param `json:"params,omitempty"`
	// Bodies are the accepted media types, the preferred one first.
	Bodies       []Body `json:"bodies,omitempty"`
	BodyRequired bool   `json:"body_required,omitempty"`
	// Defs is an object of the schemas that "#/$defs/<name>" refers to.
	Defs   json.RawMessage `json:"defs,omitempty"`
	Accept string          `json:"accept,omitempty"`

	// Undeclared is set where the description is known to leave inputs out. It is
	// where a top-level argument goes if no input has its name: InQuery or InBody.
	Undeclared string `json:"undeclared,omitempty"`
	// HeadersInBody takes a header input from among the body's fields.
	HeadersInBody bool `json:"headers_in_body,omitempty"`
	// Ignored names inputs that are accepted and never sent.
	Ignored []string `json:"ignored,omitempty"`

	// Server is set where the operation has a server other than the API's.
	Server string `json:"server,omitempty"`
	// Auth is set where the operation does not accept the API's placement.
	Auth *Auth `json:"auth,omitempty"`
	// Public means that the description says no credential is needed.
	Public bool `json:"public,omitempty"`

	// Scopes are the OAuth scopes of which any one allows the call, the narrowest first.
	Scopes []string `json:"scopes,omitempty"`
	// Policy is an object of the execution_policy fields that the description implies.
	Policy json.RawMessage `json:"policy,omitempty"`
	// GraphQL is set for a GraphQL operation.
	GraphQL *GraphQL `json:"graphql,omitempty"`
	// Digest, if set, stands for the tool's whole definition. It is pinned to that too.
	Digest string `json:"digest,omitempty"`

	// Pins and Filter come from the manifest's shape. Filter is a model's jq filter, if it gives none.
	Pins   []Pin  `json:"pins,omitempty"`
	Filter string `json:"filter,omitempty"`

	// Demo is stored apart, since a real call never reads it.
	Demo Demo `json:"-"`
}

// Template returns the path that requests are built from.
func (t *Tool) Template() string { return cmp.Or(t.Plain, t.Path) }

// Where a parameter or a credential goes.
const (
	InPath   = "path"
	InQuery  = "query"
	InHeader = "header"
	InCookie = "cookie"
	InBody   = "body"
	// InQueryString is one value that stands for the whole query (OpenAPI 3.2).
	InQueryString = "querystring"
)

// Hint is a keyword that marks a schema as a guess. It describes a value and
// converts text, but refuses nothing, at any depth.
const Hint = "x-hint"

// Param is an input outside the body.
type Param struct {
	Name        string `json:"name"`
	In          string `json:"in"`
	Required    bool   `json:"required,omitempty"`
	Description string `json:"description,omitempty"`
	// Schema is JSON Schema 2020-12, whatever the source's dialect. A file is
	// {"type":"string","format":"binary"}. Empty means any value.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Default is sent when the caller gives no value, unlike a schema's default.
	Default json.RawMessage `json:"default,omitempty"`
	// MultiSegment lets a path value keep its slashes.
	MultiSegment bool `json:"multi_segment,omitempty"`
	// AllowEmpty lets a GET leave the value at the end of its path empty.
	AllowEmpty bool `json:"allow_empty,omitempty"`
	// Alias is a second name for a path value: its whole spelling in Path, such as Key+.
	Alias string `json:"alias,omitempty"`
	Encoding
}

// Encoding says how a parameter or a form field is written.
type Encoding struct {
	// Style is simple, label, matrix, form, spaceDelimited, pipeDelimited,
	// tabDelimited, deepObject or cookie. With neither it nor a ContentType,
	// an array repeats its name and an object nests in brackets.
	Style         string `json:"style,omitempty"`
	Explode       bool   `json:"explode,omitempty"`
	AllowReserved bool   `json:"allow_reserved,omitempty"`
	ContentType   string `json:"content_type,omitempty"`
}

// Body is one media type of a request body.
type Body struct {
	ContentType string              `json:"content_type"`
	Schema      json.RawMessage     `json:"schema,omitempty"`
	Encodings   map[string]Encoding `json:"encodings,omitempty"` // by form field
	// Defaults is an object of the fields that are sent when the caller gives none.
	Defaults json.RawMessage `json:"defaults,omitempty"`
	Upload   *Upload         `json:"upload,omitempty"`
}

// Demo is a reply made from the description's examples or schema.
type Demo struct {
	Status int             `json:"status"`
	Data   json.RawMessage `json:"data,omitempty"`
	// Outline is the reply's schema in short, if the description has one.
	Outline string `json:"outline,omitempty"`
	// Schema, if set, returns the whole JSON Schema of a result's data, and adds the schemas that this refers to to
	// the API's defs. It is not stored, and works only when it is called, so an import does not pay for it.
	Schema func(defs Schemas) json.RawMessage `json:"-"`
}

// Upload says that a body is a JSON object and a file, which are sent as two parts to a path of their own.
type Upload struct {
	Path string `json:"path"`
	// Field is the member of the body that holds the file.
	Field string `json:"field"`
}

// Schemas holds JSON Schemas by name.
type Schemas map[string]json.RawMessage
