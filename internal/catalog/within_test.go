package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/project"
)

func TestASecondIDWidensNoLimit(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"tooling.json": `{"version":"2.19.12","mode":"production","integrations":{"Acme.shop":{"version":"1"}},"tools":{
			"acme.refund":{"integration":"Acme.shop@1"},"orders.list":{"integration":"Acme.shop@1"}}}`,
		"integrations/manifest.json": `{"Acme.shop":{"version":"1","production_endpoint":"http://127.0.0.1:1"}}`,
		"integrations/Acme/shop/1/wrekenfile.yaml": `{VERSION: 2.0.2, METHODS: {
			orders.refund: {CANONICAL_ID: acme.refund, HTTP: {METHOD: POST, ENDPOINT: /refunds}},
			orders.list: {CANONICAL_ID: acme.list, HTTP: {METHOD: GET, ENDPOINT: /orders}}}}`,
	} {
		file := filepath.Join(root, ".swytchcode", name)
		check(t, os.MkdirAll(filepath.Dir(file), 0o700))
		check(t, os.WriteFile(file, []byte(text), 0o600))
	}
	p, err := project.Find(root)
	check(t, err)
	all := Open(p, t.TempDir())
	defer all.Close()

	// The glob has both second ids, of which the project uses one.
	c := all.Within(tool.Only{"orders.*"})
	_, missing := c.Info(t.Context(), "orders.refun")
	for id, want := range map[string]bool{"orders.list": true, "acme.list": true, "orders.refund": false, "acme.refund": false} {
		_, err := c.Info(t.Context(), id)
		if (err == nil) != want || c.Reaches(t.Context(), id) != want || err != nil && err.Error() != missing.Error() {
			t.Errorf("%s gave %v", id, err)
		}
	}
	l, err := c.List(t.Context())
	check(t, err)
	limit, err := c.Limit(t.Context())
	check(t, err)
	if got := fmt.Sprintf("%d %s %s", len(l.Tools), l.Tools[1].ID, limit); got != "2 orders.list orders.*,acme.list" {
		t.Errorf("got %s", got)
	}
}
