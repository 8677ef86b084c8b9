package tool

// GraphQL is the operation that a tool sends. The tool's body holds its variables.
type GraphQL struct {
	Mutation bool `json:"mutation,omitempty"`
	// Document is the whole text of an operation that a user wrote. Without it, each call writes one for Field.
	Document string `json:"document,omitempty"`

	// Field is a field of the query or mutation type, and Arguments has the type of each of its arguments.
	Field     string            `json:"field,omitempty"`
	Arguments map[string]string `json:"arguments,omitempty"`
	// Always is added to every selection: what tells the outcome, or leads to the next page.
	Always string `json:"always,omitempty"`
	// PageSize is "first" for a call that gives neither it nor "last".
	PageSize int `json:"page_size,omitempty"`
	// Keyed means that the field takes @idempotent, whose key is the variable KeyVariable.
	Keyed bool `json:"keyed,omitempty"`
	// Barred names the fields that lead to mutations, which no selection may hold.
	Barred []string `json:"barred,omitempty"`
}

const (
	// InSelection is the place of the parameter Select, which holds a GraphQL selection set.
	InSelection = "selection"
	Select      = "select"
	// KeyVariable is the GraphQL variable for an idempotency key.
	KeyVariable = "idempotency_key"
)
