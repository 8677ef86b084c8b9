package openapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
)

const (
	v2  = "swagger: '2.0'\nhost: api.example.com\n"
	v30 = "openapi: 3.0.3\nservers: [{url: 'https://api.example.com'}]\n"
	v32 = "openapi: 3.2.0\nservers: [{url: 'https://api.example.com'}]\n"
)

func parse(t testing.TB, yaml string) any {
	t.Helper()
	v, err := doc.Parse("api.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func compile(t *testing.T, yaml string) *tool.API {
	t.Helper()
	return compileTree(t, object(parse(t, yaml)), Options{})
}

func compileTree(t *testing.T, root *doc.Object, opts Options) *tool.API {
	t.Helper()
	before := string(doc.Marshal(root))
	api, err := Compile(t.Context(), root, opts)
	if err != nil {
		t.Fatal(err)
	}
	if string(doc.Marshal(root)) != before {
		t.Error("Compile changed the description")
	}
	return api
}

// same compares got, as JSON, with a value written in YAML.
func same(t *testing.T, got any, want string) {
	t.Helper()
	data, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	if g, w := doc.Canonical(parse(t, string(data))), doc.Canonical(parse(t, want)); string(g) != string(w) {
		t.Errorf("\n got %s\nwant %s", g, w)
	}
}

func warned(t *testing.T, warnings []string, want ...string) {
	t.Helper()
	if len(warnings) != len(want) {
		t.Fatalf("warnings %q, want %q", warnings, want)
	}
	for i, w := range want {
		if !strings.Contains(warnings[i], w) {
			t.Errorf("warning %q lacks %q", warnings[i], w)
		}
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || fault.From(err, fault.Internal).Category != fault.Config || !strings.Contains(err.Error(), want) {
		t.Errorf("error %v, want a config error with %q", err, want)
	}
}

func TestOperations(t *testing.T) {
	api := compile(t, v32+`
info: {title: Pets, version: 1.0}
webhooks: {born: {post: {}}}
components: {pathItems: {shared: {get: {operationId: getShared}}}}
paths:
  x-note: {get: {}}
  /pets/{id}:
    summary: One pet
    get: {operationId: pets/get-one, tags: [pets], deprecated: true}
    query: {callbacks: {done: {'{$url}': {post: {}}}}}
    additionalOperations: {COPY: {}}
  /shared: {$ref: '#/components/pathItems/shared', post: {}}
  '/token#refresh': {post: {}}
  '@other.example/x?beta=true': {get: {operationId: 7}}
`)
	var got []string
	for _, tl := range api.Tools {
		got = append(got, tl.ID+" "+tl.Method+" "+tl.Path)
	}
	same(t, got, `["pets.get_one GET /pets/{id}", "query_pets_by_id QUERY /pets/{id}", "copy_pets_by_id COPY /pets/{id}",
		"post_shared POST /shared", "get_shared GET /shared", "post_token_refresh POST /token#refresh", "7 GET /@other.example/x?beta=true"]`)
	first := api.Tools[0]
	same(t, []any{api.Title, api.Version, first.Summary, first.Tags, first.Deprecated}, `[Pets, "1.0", One pet, [pets], true]`)
	warned(t, api.Warnings)
}

func TestRefusals(t *testing.T) {
	for yaml, want := range map[string]string{
		"name: x":                              "not an OpenAPI or Swagger description",
		"openapi: 4.0.0":                       `openapi: version "4.0.0" is not supported`,
		"swagger: '1.2'":                       `swagger: version "1.2" is not supported`,
		v30 + "paths: {}":                      "no operations",
		v32 + "webhooks: {a: {}}":              "only webhooks",
		v30 + "paths: {/a: {get: 3}}":          `GET "/a" is left out: it is a number`,
		v30 + "paths: {/a: {$ref: gone.yaml}}": `"gone.yaml" points at nothing`,
	} {
		_, err := Compile(t.Context(), object(parse(t, yaml)), Options{})
		refused(t, err, want)
	}
}

func TestOperationLimit(t *testing.T) {
	paths, item := &doc.Object{}, doc.Of("get", &doc.Object{})
	for i := range importer.MaxOperations {
		paths.Set(fmt.Sprint("/", i), item)
	}
	root, last := doc.Of("openapi", "3.1.0", "paths", paths), 0
	api, err := Compile(t.Context(), root, Options{Progress: func(done, _ int) { last = done }})
	if err != nil || len(api.Tools) != importer.MaxOperations || last != importer.MaxOperations {
		t.Fatalf("at the limit: %v, progress %d", err, last)
	}
	paths.Set("/one-more", item)
	_, err = Compile(t.Context(), root, Options{})
	refused(t, err, "50,000 operations")
}

func TestCompileStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Compile(ctx, object(parse(t, v30+"paths: {/a: {get: {}, put: {}}}")), Options{Progress: func(int, int) { cancel() }})
	if err == nil || fault.From(err, fault.Internal).Category != fault.Cancelled {
		t.Fatalf("error %v", err)
	}
}

func TestBadOperationCostsOnlyItself(t *testing.T) {
	api := compile(t, v32+`
components: {parameters: {loop: {$ref: '#/components/parameters/loop'}}}
paths:
  /a:
    get: {parameters: [{$ref: '#/nowhere'}]}
    put: {parameters: [{$ref: '#/components/parameters/loop'}]}
    post: {requestBody: {$ref: '#/nowhere'}}
    patch: {parameters: [{name: a, in: sky}]}
    delete: {responses: {200: {$ref: '#/nowhere'}}}
    additionalOperations: {'NOT ONE': {}}
`)
	if len(api.Tools) != 1 || api.Tools[0].ID != "delete_a" {
		t.Errorf("tools %v", api.Tools)
	}
	warned(t, api.Warnings, `GET "/a" is left out: parameter 1`, "loop", "requestBody", `"sky"`, "--demo", "not an HTTP method")
}

func TestParameters(t *testing.T) {
	api := compile(t, v32+`
paths:
  /r/{id}/{undeclared}/{+rest}/{ref}:
    parameters:
      - {name: id, in: path, schema: {type: integer, default: 1}}
      - {name: X-Mode, in: header}
      - {name: stale, in: path}
    get:
      parameters:
        - {name: ref, in: path, x-multi-segment: true, style: label}
        - {name: x-mode, in: header, required: true, schema: {enum: [fast]}}
        - {name: id, in: query, explode: false, allowReserved: true, schema: {default: 2}}
        - {name: p, in: query, style: pipeDelimited}
        - {name: f, in: query, style: deepObject}
        - {name: v, in: query, required: true, example: x, schema: {type: string, default: 2020-09-14}}
        - {name: j, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: s, in: cookie}
        - {name: authorization, in: header, required: true}
        - {name: Accept, in: header}
        - {name: Content-Type, in: header}
  /q:
    get: {parameters: [{name: all, in: querystring, content: {application/x-www-form-urlencoded: {}}}]}
`)
	same(t, api.Tools[0].Params, `
- {name: id, in: path, required: true, style: simple, schema: {type: integer, default: 1}}
- {name: undeclared, in: path, required: true, style: simple, schema: {type: string}}
- {name: rest, in: path, required: true, style: simple, schema: {type: string}, multi_segment: true}
- {name: ref, in: path, required: true, style: label, multi_segment: true}
- {name: x-mode, in: header, required: true, style: simple, schema: {enum: [fast]}, default: fast}
- {name: id, in: query, style: form, allow_reserved: true, schema: {default: 2}}
- {name: p, in: query, style: pipeDelimited}
- {name: f, in: query, style: deepObject, explode: true}
- {name: v, in: query, required: true, style: form, explode: true, default: "2020-09-14", schema: {type: string, default: "2020-09-14", examples: [x]}}
- {name: j, in: query, content_type: application/json, schema: {type: object}}
- {name: s, in: cookie, style: form, explode: true}`)
	same(t, api.Tools[1].Params, `[{name: all, in: querystring, content_type: application/x-www-form-urlencoded}]`)
}

func TestCollectionFormats(t *testing.T) {
	for format, want := range map[string]string{
		"null": "{style: form}", "csv": "{style: form}", "multi": "{style: form, explode: true}",
		"ssv": "{style: spaceDelimited}", "tsv": "{style: tabDelimited}", "pipes": "{style: pipeDelimited}",
	} {
		p := compile(t, v2+`paths: {/a: {get: {parameters: [{name: c, in: query, required: true, type: array, items: {type: integer}, collectionFormat: `+format+`}]}}}`).Tools[0].Params[0]
		same(t, p.Encoding, want)
		same(t, p.Schema, `{type: array, items: {type: integer}}`)
	}
}

func TestBodies(t *testing.T) {
	api := compile(t, v30+`
paths:
  /a:
    get: {requestBody: {required: true, content: {application/json: {}}}}
    post:
      requestBody:
        required: true
        content:
          image/png: {}
          text/plain:
          multipart/form-data: {encoding: {photo: {contentType: image/png}}}
          application/x-www-form-urlencoded: {encoding: {m: {style: deepObject}, c: {explode: false}, plain: {}}}
          '*/*': {schema: {type: object}}
    patch: {requestBody: {content: {application/json-patch+json: {schema: {type: array}}}}}
`)
	get, post, patch := api.Tools[0], api.Tools[1], api.Tools[2]
	same(t, []any{get.Bodies, get.BodyRequired, post.BodyRequired, patch.BodyRequired}, `[[{content_type: application/json}], false, true, false]`)
	same(t, post.Bodies, `
- {content_type: application/json, schema: {type: object}}
- {content_type: application/x-www-form-urlencoded, encodings: {m: {style: deepObject, explode: true}, c: {style: form}}}
- {content_type: multipart/form-data, encodings: {photo: {content_type: image/png}}}
- {content_type: image/png, schema: {type: string, format: binary}}
- {content_type: text/plain}`)
	same(t, patch.Bodies, `[{content_type: application/json-patch+json, schema: {type: array}}]`)
}

func TestSwaggerBodies(t *testing.T) {
	api := compile(t, v2+`
consumes: [text/plain, application/json]
paths:
  /a:
    post: {parameters: [{name: b, in: body, required: true, schema: {type: object}}]}
    put: {parameters: [{name: c, in: formData, type: array, description: Colours}]}
    patch:
      consumes: [application/x-www-form-urlencoded, multipart/form-data]
      parameters: [{name: f, in: formData, type: file, required: true}]
`)
	same(t, api.Tools[0].Bodies, `[{content_type: application/json, schema: {type: object}}, {content_type: text/plain, schema: {type: object}}]`)
	same(t, api.Tools[1].Bodies, `[{content_type: application/x-www-form-urlencoded, encodings: {c: {style: form}},
  schema: {type: object, properties: {c: {type: array, description: Colours}}}}]`)
	same(t, api.Tools[2].Bodies[0], `{content_type: multipart/form-data, schema: {type: object, required: [f], properties: {f: {type: string, format: binary}}}}`)
	if slices.ContainsFunc(api.Tools, func(tl *tool.Tool) bool { return len(tl.Params) > 0 }) || !api.Tools[2].BodyRequired {
		t.Error("body parameters should make a body and nothing else")
	}
}

func TestResponses(t *testing.T) {
	const components = "components: {examples: {one: {value: {id: 1234567890123456789}}}}\n"
	for _, c := range []struct{ version, responses, accept, demo string }{
		{v30, `{404: {content: {text/html: {}}}, 202: {}, 201: {content: {application/xml: {}, application/json: {example: [1]}}}}`, "application/json", `{status: 201, data: [1]}`},
		{v30, `{2XX: {content: {application/json: {examples: {a: {$ref: '#/components/examples/one'}}}}}}`, "application/json", `{status: 200, data: {id: 1234567890123456789}}`},
		{v30, `{200: {content: {application/json: {example: '{"a":1}'}}}}`, "application/json", `{status: 200, data: {a: 1}}`},
		{v30, `{default: {content: {application/json: {schema: {properties: {ok: {type: boolean}}}}}}}`, "application/json", `{status: 200, data: {ok: true}, outline: "{ok:bool}"}`},
		{v30, `{204: {content: {application/json: {example: 1}}}}`, "application/json", `{status: 204}`},
		{v30, `{200: {content: {image/png: {}, image/gif: {}, "a/b; c\r\nX: y": {}}}}`, "image/png, image/gif", `{status: 200}`},
		{v30, `null`, "", `{status: 200}`},
		{v2 + "produces: [text/csv]\n", `{200: {examples: {text/csv: 'a,b'}}}`, "text/csv", `{status: 200, data: 'a,b'}`},
		{v2, `{200: {schema: {type: array, items: {type: integer}}}}`, "", `{status: 200, data: [1], outline: "[int]"}`},
	} {
		tl := compile(t, c.version+components+"paths: {/a: {get: {responses: "+c.responses+"}}}").Tools[0]
		if tl.Accept != c.accept {
			t.Errorf("%s: Accept %q, want %q", c.responses, tl.Accept, c.accept)
		}
		same(t, tl.Demo, c.demo)
	}
}
