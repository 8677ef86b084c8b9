package errand

import (
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/batch"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
)

// filler sets every exported field, each to a value of its own.
type filler struct {
	n int
	// only is the one bool to set, counted from 1, or 0 for all. It shows two bools that are mixed up.
	only, bools int
}

func filled[T any](only int) *T {
	v := new(T)
	(&filler{only: only}).fill(reflect.ValueOf(v).Elem(), 0)
	return v
}

func (f *filler) fill(v reflect.Value, steps int) {
	f.n++
	switch v.Interface().(type) {
	case json.RawMessage:
		v.SetBytes([]byte(strconv.Itoa(f.n)))
		return
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(int64(f.n), 0).UTC()))
		return
	case []PlannedStep, []api.PlannedStep: // a step has a preview, which has steps
		if steps++; steps > 2 {
			return
		}
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(strconv.Itoa(f.n))
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(f.n))
	case reflect.Bool:
		f.bools++
		v.SetBool(f.only == 0 || f.only == f.bools)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), steps)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0), steps)
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"name": strconv.Itoa(f.n)}))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				f.fill(value, steps)
			}
		}
	default:
		panic("fill does not know " + v.Type().String())
	}
}

func sameJSON(t *testing.T, what string, public, internal any) {
	t.Helper()
	got, err := json.Marshal(public)
	if err != nil {
		t.Fatal(err)
	}
	if want, err := json.Marshal(internal); err != nil || string(got) != string(want) {
		t.Errorf("%s is\n%s\nbut its twin is\n%s, %v", what, got, want, err)
	}
}

// twins checks that two types have the same fields, and that convert copies each of them.
func twins[Public, Internal any](t *testing.T, convert func(*Internal) *Public) {
	t.Helper()
	name := reflect.TypeFor[Public]().Name()
	for only := range 6 {
		sameJSON(t, "a filled "+name, filled[Public](only), filled[Internal](only))
		sameJSON(t, "a converted "+name, convert(filled[Internal](only)), filled[Internal](only))
	}
	sameJSON(t, "an empty "+name, convert(new(Internal)), new(Internal))
}

// scripted is a backend with one explanation.
type scripted struct {
	service.Backend
	explanation *api.Explanation
}

func (s scripted) Explain(context.Context, api.Caller, api.Request) (*api.Explanation, error) {
	return s.explanation, nil
}

func TestPublicTypesHaveTheJSONOfTheirTwins(t *testing.T) {
	twins(t, publicResult)
	twins(t, publicFault)
	twins(t, publicPreview)
	twins(t, func(e *api.Explanation) *Explanation {
		public, err := (&Runtime{backend: scripted{explanation: e}}).Explain(t.Context(), Request{})
		if err != nil {
			t.Fatal(err)
		}
		return public
	})

	succeeded, failed := filled[Line](0), filled[Line](0)
	succeeded.Result, succeeded.Err, failed.Result, failed.Err = filled[Result](0), nil, nil, filled[Error](0)
	for public, answer := range map[*Line]api.Answer{
		succeeded: {Result: filled[api.Result](0)}, failed: {Err: filled[fault.Error](0)},
	} {
		line := &batch.Line{Number: public.Number, BatchID: public.BatchID, Tool: public.Tool, Answer: answer}
		sameJSON(t, "a Line", public, line)
	}
	// A line writes its own JSON, so its fields are counted. An Answer stands for Result and Err.
	if public, twin := reflect.TypeFor[Line]().NumField(), reflect.TypeFor[batch.Line]().NumField(); public != twin+1 {
		t.Errorf("Line has %d fields and its twin has %d", public, twin)
	}
}

// categoriesIn returns the values of a package's constants of the type Category, by their names without that word.
func categoriesIn(t *testing.T, dir string) map[string]string {
	files, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	found := map[string]string{}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 && fmt.Sprint(spec.Type) == "Category" {
				found[strings.TrimPrefix(spec.Names[0].Name, "Category")] = types.ExprString(spec.Values[0])
			}
		}
	}
	return found
}

func TestEveryCategoryHasItsConstant(t *testing.T) {
	public, internal := categoriesIn(t, "."), categoriesIn(t, "internal/fault")
	if !maps.Equal(public, internal) || public["NotFound"] != strconv.Quote(string(fault.NotFound)) {
		t.Errorf("the public categories are\n%v\nbut those of fault are\n%v", public, internal)
	}
}
