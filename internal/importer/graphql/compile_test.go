package graphql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

const shop = `
directive @idempotent(key: String!) on FIELD
type Query {
  "One order. It may be gone."
  order(id: ID!): Order
  orders(first: Int, last: Int, after: String, state: State = OPEN): OrderConnection!
  search(text: String!): [Found!]!
  count: Int!
  admin: Mutation
}
type Mutation {
  orderCreate(input: OrderInput!): OrderPayload
  "Takes @idempotent."
  refund(id: ID!): OrderPayload
  account: AccountMutations
}
type AccountMutations { close: Boolean }
interface Node { id: ID! old: Int }
type Order implements Node @key(fields: "id") {
  total: Float  id: ID!  name: String  old: Int @deprecated  tax(rate: Float!): Float  buyer: Buyer  root: Mutation
  lines(first: Int, after: String): LineConnection
}
type Buyer { id: ID! name: String! }
union Found = Order | Buyer
enum State { OPEN CLOSED }
input OrderInput { item: String! note: String parent: OrderInput state: State pay: Pay }
input Pay @oneOf { card: ID cash: Boolean }
type OrderPayload { order: Order clientMutationId: String query: Query userErrors: [UserError!]! }
type UserError { field: [String!] message: String! }
type OrderConnection { nodes: [Order!]! pageInfo: PageInfo! }
type LineConnection { edges: [LineEdge] pageInfo: PageInfo! }
type LineEdge { cursor: String node: Buyer }
type PageInfo { hasNextPage: Boolean! endCursor: String }`

const shopOperations = `
# The lines of an order.
query OrderLines($id: ID!, $cursor: String) { o: order(id: $id) { ...Lines } }
fragment Lines on Order { lines(first: 2, after: $cursor) { edges { node { name } } } }
fragment Unused on Buyer { id }
mutation Refund($id: ID!, $key: String!) { refund(id: $id) @idempotent(key: $key) { order { id } } }`

const introspectedShop = `{"data":{"__schema":{"queryType":{"name":"Root"},"mutationType":null,
"directives":[{"name":"skip","locations":["FIELD"],"args":[]}],"types":[
{"kind":"SCALAR","name":"String"},{"kind":"OBJECT","name":"__Type","fields":[]},
{"kind":"ENUM","name":"E","enumValues":[{"name":"A","isDeprecated":true}]},
{"kind":"OBJECT","name":"Root","description":"\"\"\" \\ \n","fields":[{"name":"f","description":"Says \"hi\".",
 "args":[{"name":"a","defaultValue":"{\"x\": 1}",
 "type":{"kind":"NON_NULL","ofType":{"kind":"LIST","ofType":{"name":"E"}}}}],
 "type":{"name":"String"}}]}]}}}`

func compiled(t *testing.T, root *doc.Object, operations string) (*tool.API, func(id string) *tool.Tool) {
	t.Helper()
	opts := Options{}
	if operations != "" {
		opts = Options{Operations: map[string]string{"o": operations}, Adding: "o"}
	}
	api, err := Compile(t.Context(), root, opts)
	if err != nil {
		t.Fatal(err)
	}
	return api, func(id string) *tool.Tool {
		return api.Tools[slices.IndexFunc(api.Tools, func(t *tool.Tool) bool { return t.ID == id })]
	}
}

// sent returns the request's body, or the reason why there is none.
func sent(t *tool.Tool, args string, noValidate bool, extras ...request.Extra) string {
	given, _ := doc.ParseObject("args", []byte(args))
	call, err := request.Bind(t, given, request.Options{NoValidate: noValidate})
	if err != nil {
		return err.Error()
	}
	wire, err := call.Encode("https://shop.test/graphql", extras...)
	if err != nil {
		return err.Error()
	}
	body := wire.Preview().(*doc.Object)
	return fmt.Sprintf("%s %s %s", wire.URL, body.Str("query"), doc.Marshal(body.Get("variables")))
}

func TestOperationsAsSent(t *testing.T) {
	_, find := compiled(t, Document(shop), shopOperations)
	const errors = "userErrors { message field }"
	for _, c := range [][3]string{
		{"query.count", `{}`, `query { count } {}`},
		{"query.order", `{"id":7}`, `query($id: ID!) { order(id: $id) { id name total } } {"id":"7"}`},
		{"query.order", `{"id":"7","select":"{ id, # c\n who: buyer{name} }"}`,
			`query($id: ID!) { order(id: $id) { id who: buyer { name } } } {"id":"7"}`},
		{"query.order", `{"id":7,"select":null}`, `query($id: ID!) { order(id: $id) { id name total } } {"id":"7"}`},
		{"query.orders", `{}`, `query($first: Int) { orders(first: $first) { nodes { id name total } ` +
			`pageInfo { hasNextPage endCursor } } } {"first":50}`},
		{"query.orders", `{"last":1,"select":"nodes{id}"}`,
			`query($last: Int) { orders(last: $last) { nodes { id } pageInfo { hasNextPage endCursor } } } {"last":1}`},
		// Order.name and Buyer.name differ in type, so only one can be asked for.
		{"query.search", `{"text":"a"}`, `query($text: String!) { search(text: $text) { __typename ` +
			`... on Order { id name total } ... on Buyer { id } } } {"text":"a"}`},
		{"mutation.order_create", `{"input":{"item":"tea","note":null}}`, `mutation($input: OrderInput!) { ` +
			`orderCreate(input: $input) { order { id name total } ` + errors + ` } } ` +
			`{"input":{"item":"tea","note":null}}`},
		{"order_lines", `{"id":"7"}`, `query OrderLines($id: ID!, $cursor: String) ` +
			`{ o: order(id: $id) { ...Lines } } ` +
			`fragment Lines on Order { lines(first: 2, after: $cursor) { edges { node { name } } ` +
			`pageInfo { hasNextPage endCursor } } } {"id":"7"}`},
		{"refund", `{"id":"7","key":"k"}`, `mutation Refund($id: ID!, $key: String!) { refund(id: $id) ` +
			`@idempotent(key: $key) { order { id } ` + errors + ` } } {"id":"7","key":"k"}`},
	} {
		if got := sent(find(c[0]), c[1], false); got != "https://shop.test/graphql "+c[2] {
			t.Errorf("%s %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
	key := request.Extra{In: tool.InBody, Name: tool.KeyVariable, Value: "k"}
	if got := sent(find("mutation.refund"), `{"id":"7"}`, false, key); !strings.Contains(got,
		`mutation($id: ID!, $idempotency_key: String!) { refund(id: $id) @idempotent(key: $idempotency_key) {`) {
		t.Errorf("with a key: %s", got)
	}
}

func TestASelectionCannotReachAMutation(t *testing.T) {
	api, find := compiled(t, Document(shop), "")
	for args, want := range map[string]string{
		`{"id":"1","select":"id } } mutation { refund(id: 1) { __typename"}`: "not a GraphQL selection",
		`{"id":"1","select":"{ id } mutation M { refund }"}`:                 "goes on after its closing brace",
		`{"id":"1","select":"x: root { refund(id: 1) { __typename } }"}`:     "leads to mutations",
		`{"id":"1","select":"...F"}`:                                         "cannot name a fragment",
		`{"id":"1","select":""}`:                                             "not a GraphQL selection",
		`{"id":"1","params":{"query":"mutation { refund }"}}`:                "params.query is not a parameter",
		`{"body":"mutation { refund }"}`:                                     "body must be",
	} {
		for _, noValidate := range []bool{false, true} {
			if got := sent(find("query.order"), args, noValidate); !strings.Contains(got, want) {
				t.Errorf("%s gave %s", args, got)
			}
		}
	}
	if got := fmt.Sprint(api.Warnings); !strings.Contains(got, "Query.admin is left out") ||
		!strings.Contains(got, "Mutation.account is left out") {
		t.Errorf("the warnings are %s", got)
	}
}

func TestVariablesAreChecked(t *testing.T) {
	_, find := compiled(t, Document(shop), "")
	for args, want := range map[string]string{
		`{}`: "body.input is required",
		`{"body":{"input":{"item":"a"},"inptu":1}}`:                "body.inptu",
		`{"input":{"item":"a","parent":{"item":"b","state":"X"}}}`: "body.input.parent.state",
		`{"input":{"item":"a","pay":{"card":"1","cash":true}}}`:    "body.input.pay must have",
	} {
		if got := sent(find("mutation.order_create"), args, false); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", args, got)
		}
	}
}

func TestWhatASchemaImplies(t *testing.T) {
	_, find := compiled(t, Document(shop), shopOperations)
	for id, want := range map[string][]string{
		"query.order": {"One order. #query.order", `{"effect":"read"}`,
			`{"data":{"order":{"id":"id","name":"name","total":1}}}`},
		"mutation.refund": {`"body_field":"idempotency_key"`, `"userErrors":[]`},
		"order_lines": {"The lines of an order.", `"param":"cursor"`, ".data.o.lines.pageInfo.endCursor",
			`"hasNextPage":false`},
		"refund": {"#mutation.Refund(refund)", `"effect":"write"`, `"body_field":"key"`},
	} {
		one := find(id)
		got := fmt.Sprintf("%s %s %s %s", one.Summary, one.Path, one.Policy, one.Demo.Data)
		for _, part := range want {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %s: %s", id, part, got)
			}
		}
	}
}

func TestIntrospection(t *testing.T) {
	root, err := doc.ParseObject("reply", []byte(introspectedShop))
	if err != nil {
		t.Fatal(err)
	}
	Reduce(root)
	_, find := compiled(t, root, "")
	f := find("query.f")
	if got := sent(f, `{"a":["A"]}`, false); f.BodyRequired || f.Summary != `Says "hi".` ||
		!strings.Contains(got, "($a: [E]!)") {
		t.Errorf("got %s from %+v", got, f)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"type Query {\n a: }", "", "line 2:"},
		{"type Query { a: B }", "", "Query uses the type B, which is not defined"},
		{"type A { a: Int }", "", "no query or mutation type"},
		{shop, "{ count }", "needs a name"},
		{shop, "query A {\n cuont }", `line 2: Cannot query field "cuont"`},
		{shop, "subscription S { count }", "cannot be a tool"},
		{shop, "fragment F on Order { id }", "it has no operation"},
	} {
		_, err := Compile(t.Context(), Document(c[0]), Options{Operations: map[string]string{"o": c[1]}, Adding: "o"})
		if !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%.20q, %q: got %v", c[0], c[1], err)
		}
	}
}

func TestKindOf(t *testing.T) {
	for text, want := range map[string]Kind{
		"# c\n\"\"\"d\"\"\" type Query { a: Int }": Schema, "schema{query:Q}": Schema,
		"query($a: Int) { a }":         Operations,
		"type: object\nproperties: {}": notGraphQL, `{"type": "a"}`: notGraphQL, `"type": {a}`: notGraphQL, "openapi: 3.0.0": notGraphQL,
	} {
		if got := KindOf(text); got != want {
			t.Errorf("%q is %v", text, got)
		}
	}
}
