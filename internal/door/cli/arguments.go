package cli

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

// argumentFlags are the ways of giving a call's arguments.
type argumentFlags struct {
	args, body              string
	params, headers, inputs []string
	set                     *pflag.FlagSet
	// code is the script that standard input has given in place of a tool.
	code string
}

func (f *argumentFlags) register(flags *pflag.FlagSet) {
	f.set = flags
	flags.StringVar(&f.args, "args", "", "all the arguments, as `JSON`, @file, or - for standard input")
	flags.StringVar(&f.body, "body", "", "the body, as `JSON`, a file, or - for standard input")
	flags.StringArrayVarP(&f.params, "param", "p", nil,
		"a path, query or cookie value, as `name=value`; repeat a name for an array")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a header, as `name=value` or 'Name: value'")
	flags.StringArrayVarP(&f.inputs, "input", "i", nil, "any input or body field, as `name=value`; a.b nests")
}

func (f *argumentFlags) given() bool {
	return slices.ContainsFunc([]string{"args", "body", "param", "header", "input"}, f.set.Changed)
}

// arguments gathers a call's arguments, and its tool if id is empty.
func (a *app) arguments(ctx context.Context, id string, f *argumentFlags) (_ string, args *doc.Object, err error) {
	defer func() {
		if err != nil {
			err = fault.From(err, fault.Validation)
		}
	}()
	if args, err = a.argumentObject(ctx, f, id == "" || !f.given()); err != nil {
		return "", nil, err
	}
	if id == "" {
		var envelope struct {
			Tool string      `json:"tool"`
			Code string      `json:"code"`
			Args *doc.Object `json:"args"`
		}
		if err := doc.Decode(args, &envelope, "the input"); err != nil || (envelope.Tool == "") == (envelope.Code == "") {
			e := fault.New(fault.Validation, "no tool was named")
			if envelope.Code != "" && err == nil {
				e.Message = "the input has both a tool and a script's code"
			}
			if err != nil {
				e.Message += ", and " + err.Error()
			}
			return "", nil, fault.Hinted(e,
				`give its id, as in "errand exec <id>", or send {"tool":…,"args":…} on standard input`)
		}
		if id, f.code, args = envelope.Tool, envelope.Code, envelope.Args; args == nil {
			args = &doc.Object{}
		}
	}
	// Only a few spellings depend on the tool, so most calls do not look it up twice.
	lookUp := func() (*tool.Tool, error) {
		d, err := askProject(ctx, a, service.Define(), service.ID{ID: id})
		return d.Tool, err
	}
	if err := f.addPairs(args, lookUp); err != nil {
		return "", nil, err
	}
	if f.set.Changed("body") {
		if args.Has("body") {
			return "", nil, fmt.Errorf("the body is given twice: by --body and in the other arguments")
		}
		body, err := a.body(ctx, f.body, args.Obj("headers"), lookUp)
		if err != nil {
			return "", nil, err
		}
		args.Set("body", body)
	}
	return id, args, nil
}

// argumentObject reads --args, or else standard input if orStdin.
func (a *app) argumentObject(ctx context.Context, f *argumentFlags, orStdin bool) (*doc.Object, error) {
	if f.set.Changed("args") {
		name, text, err := a.readValue(ctx, "--args", f.args)
		if err != nil {
			return nil, err
		}
		args, err := doc.ParseObject(name, text)
		if _, missing := os.Stat(f.args); err != nil && missing == nil {
			return nil, fault.Hinted(fault.From(err, fault.Validation), "to read that file, write --args @%s", f.args)
		}
		return args, err
	}
	if !orStdin {
		return &doc.Object{}, nil
	}
	return a.stdinObject(ctx, "standard input", stdinTimeout)
}

// stdinObject takes a terminal or no text for no arguments.
func (a *app) stdinObject(ctx context.Context, name string, timeout time.Duration) (*doc.Object, error) {
	if isTerminal(a.stdin) {
		return &doc.Object{}, nil
	}
	text, err := a.readStdin(ctx, timeout)
	if err == nil {
		text, err = doc.Text(text)
	}
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return &doc.Object{}, err
	}
	return doc.ParseObject(name, text)
}

// readValue returns a flag's own text, or what its @file or - stands for.
func (a *app) readValue(ctx context.Context, flag, value string) (name string, text []byte, err error) {
	if value == "-" || value == "@-" {
		text, err = a.readStdin(ctx, 0)
		return "standard input", text, err
	}
	if file, ok := strings.CutPrefix(value, "@"); ok {
		text, err = doc.ReadFile(file, api.MaxArguments)
		return file, text, err
	}
	return flag, []byte(value), nil
}

func (f *argumentFlags) addPairs(args *doc.Object, lookUp func() (*tool.Tool, error)) error {
	for _, flag := range []struct {
		name, section string
		pairs         []string
	}{{"param", "params", f.params}, {"header", "headers", f.headers}, {"input", "", f.inputs}} {
		seen := map[string]bool{}
		for n, pair := range flag.pairs {
			name, value, ok := strings.Cut(pair, "=")
			if i := strings.IndexByte(name, ':'); flag.name == "header" && i > 0 { // as curl writes it
				name, value, ok = pair[:i], strings.TrimSpace(pair[i+1:]), true
			}
			// The text is not repeated, since it may be a credential.
			if !ok || name == "" {
				return fmt.Errorf("--%s number %d must be name=value", flag.name, n+1)
			}
			if !utf8.ValidString(pair) {
				return fmt.Errorf("--%s number %d is not UTF-8 text", flag.name, n+1)
			}
			path := []string{flag.section, name}
			if flag.section == "" {
				var err error
				if path, err = inputPath(name, lookUp); err != nil {
					return err
				}
			}
			if !put(args, path, value, seen[name]) {
				return fmt.Errorf("--%s %s clashes with a value that the other arguments give", flag.name, name)
			}
			seen[name] = true
		}
	}
	return nil
}

// inputPath splits a dotted name, unless a parameter is really called that.
func inputPath(name string, lookUp func() (*tool.Tool, error)) ([]string, error) {
	if !strings.Contains(name, ".") {
		return []string{name}, nil
	}
	t, err := lookUp()
	if err != nil {
		return nil, err
	}
	quoted := append(doc.Marshal(name), ':')
	if slices.ContainsFunc(t.Params, func(p tool.Param) bool { return p.Name == name }) ||
		slices.ContainsFunc(t.Bodies, func(b tool.Body) bool { return bytes.Contains(b.Schema, quoted) }) {
		return []string{name}, nil
	}
	return strings.Split(name, "."), nil
}

// put sets a value, making an array of it if its flag is repeated. A flag
// replaces a plain value from --args.
func put(o *doc.Object, path []string, value string, repeated bool) bool {
	last := path[len(path)-1]
	for _, step := range path[:len(path)-1] {
		if o.Get(step) != nil && o.Obj(step) == nil {
			return false
		}
		o = o.Ensure(step)
	}
	switch earlier := o.Get(last).(type) {
	case *doc.Object:
		return false
	case []any:
		if repeated {
			o.Set(last, append(earlier, value))
			return true
		}
	default:
		if repeated {
			o.Set(last, []any{earlier, value})
			return true
		}
	}
	o.Set(last, value)
	return true
}

// body reads --body: as JSON where the tool takes fields, and otherwise as bytes.
func (a *app) body(
	ctx context.Context, value string, headers *doc.Object, lookUp func() (*tool.Tool, error),
) (any, error) {
	t, err := lookUp()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(value); err == nil && !info.IsDir() && !json.Valid([]byte(value)) {
		value = "@" + value
	}
	fields := takesFields(t, headers)
	if file, ok := strings.CutPrefix(value, "@"); ok && !fields && file != "-" {
		return doc.Of("$file", file), nil
	}
	name, text, err := a.readValue(ctx, "--body", value)
	if err != nil {
		return nil, err
	}
	body, err := doc.ParseJSON(name, text)
	literal, isJSON := name == "--body", err == nil
	switch object, _ := body.(*doc.Object); {
	case fields && !isJSON && literal && !strings.ContainsAny(value, `{["`):
		return nil, fmt.Errorf("--body %q is neither JSON nor a file that exists", screen.Clip(value, 80))
	case fields, literal && (object.Has("$file") || object.Has("$text") || object.Has("$base64")):
		return body, err
	case literal && !isJSON: // text, or for a binary body a file that is reported as missing
		return value, nil
	}
	return inlineFile(text), nil
}

func inlineFile(contents []byte) *doc.Object {
	if utf8.Valid(contents) {
		return doc.Of("$text", string(contents))
	}
	return doc.Of("$base64", base64.StdEncoding.EncodeToString(contents))
}

// takesFields reports whether the body that will be sent is JSON or a form.
func takesFields(t *tool.Tool, headers *doc.Object) bool {
	mediaType := "json"
	if len(t.Bodies) > 0 {
		mediaType = t.Bodies[0].ContentType
	}
	for name := range headers.All() {
		if strings.EqualFold(name, "Content-Type") {
			mediaType = headers.Str(name)
		}
	}
	mediaType, _, _ = strings.Cut(strings.ToLower(mediaType), ";")
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json") || mediaType == "json" ||
		strings.HasSuffix(mediaType, "form-urlencoded") || strings.HasPrefix(mediaType, "multipart/")
}
