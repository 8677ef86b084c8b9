package manual

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/batch"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

func TestDataExamplesLoad(t *testing.T) {
	kinds := map[string]int{}
	for _, page := range pages(t) {
		for _, block := range page.Blocks {
			var err error
			kind := block.Language
			switch block.Language {
			case "json":
				kind, err = load(t, block.Text)
			case "yaml":
				_, err = doc.Parse("example.yaml", []byte(block.Text))
			default:
				continue
			}
			if kinds[kind]++; err != nil {
				t.Errorf("%s, read as %s: %v", block.At, kind, err)
			}
			t.Log(block.At, kind)
		}
	}
	for _, kind := range []string{"policies.json", "tooling.json", "a manifest entry", "execution_policy", "a batch", "a result", "an error"} {
		if kinds[kind] == 0 {
			t.Errorf("no example of %s was found", kind)
		}
	}
}

func TestWrongDataIsCaught(t *testing.T) {
	for _, text := range []string{
		`"execution_policy": {"max_retrys": 1}`, `"executon_policy": {}`, `"auth": {"type": "bearr"}`, `{"mode": "live"}`, `{"a": 1,}`,
		`{"policies": [{"id": "a"}]}`, `{"data": 1, "outcome": "succeeded", "status": 200}`, `{"tool": "a", "arguments": {}}`,
		`{"defaults": {"jitter": "yes"}}`, `{"a.a": {"version": "1", "allow_http": 1}}`,
	} {
		if kind, err := load(t, text); err == nil {
			t.Errorf("%s loads as %s", text, kind)
		}
	}
}

// load tells by its keys what an example is, and gives it to the code that reads such a thing.
func load(t *testing.T, text string) (kind string, err error) {
	members := strings.HasPrefix(strings.TrimSpace(text), `"`)
	if members {
		text = "{" + text + "}"
	}
	if strings.HasPrefix(text, `{"tool"`) {
		return "a batch", loadBatch(text)
	}
	v, err := doc.ParseJSON("example", []byte(text))
	o, _ := v.(*doc.Object)
	has := func(keys ...string) bool { return slices.ContainsFunc(keys, o.Has) }
	switch {
	case err != nil || o.Len() == 0:
		return "JSON", err
	case has("policies", "approvals"):
		_, err = policy.Parse("example", []byte(text))
		return "policies.json", err
	case has("category", "problems"):
		return "an error", loadStrictly(text, &errand.Error{})
	case has("data") && has("outcome") && !has("run_id"):
		return "a result", loadStrictly(text, &errand.Result{})
	case has("mode", "defaults", "permissions", "events", "links"):
		return "tooling.json", loadTooling(t.TempDir(), text)
	case has("execution_policy", "auth", "production_endpoint", "sandbox_endpoint"):
		return "a manifest entry", loadEntry("shop.shop@1", o)
	case strings.Contains(o.Keys()[0], "."):
		for key, entry := range o.All() {
			if err := loadEntry(key+"@1", entry); err != nil {
				return "manifest.json", err
			}
		}
		return "manifest.json", nil
	case members: // so that a misspelt key above does not pass as mere JSON
		return "execution_policy", loadExecution(execution.Sources{Integration: o})
	}
	return "JSON", nil
}

func loadStrictly(text string, into any) error {
	d := json.NewDecoder(strings.NewReader(text))
	d.DisallowUnknownFields()
	return d.Decode(into)
}

func loadBatch(text string) error {
	for line, err := range batch.Lines(strings.NewReader(text)) {
		if err == nil {
			_, err = line.Call()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func loadTooling(dir, text string) error {
	if err := os.Mkdir(filepath.Join(dir, ".errand"), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, ".errand", project.ToolingFile), []byte(text), 0o600); err != nil {
		return err
	}
	p, err := project.At(dir)
	if err != nil {
		return err
	}
	if _, err := p.Links(); err != nil {
		return err
	}
	tooling, err := p.Tooling()
	if err != nil {
		return err
	}
	for id, pin := range tooling.Tools.All() {
		if _, err := p.ParsePin(id, pin); err != nil {
			return err
		}
	}
	return loadExecution(execution.Sources{Defaults: tooling.Defaults})
}

func loadEntry(ref string, entry any) error {
	i, err := project.ParseIntegration("example", ref, entry)
	if err != nil {
		return err
	}
	return loadExecution(execution.Sources{Integration: i.ExecutionPolicy})
}

// loadExecution resolves the policy of each tool that is named, since only a tool's own is checked whole.
func loadExecution(s execution.Sources) error {
	for _, s.Tool = range slices.Concat([]string{"another.tool"}, s.Integration.Obj("tools").Keys(), s.Defaults.Obj("tools").Keys()) {
		if _, err := execution.Resolve(s); err != nil {
			return err
		}
	}
	return nil
}
