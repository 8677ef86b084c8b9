package mcpcall_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/service/mcpsource"
	"github.com/errand/errand/internal/simulation"
)

// under opens the same project and home with a test's settings.
func (u user) under(settings simulation.Settings, faults string) user {
	var err error
	settings.Faults, err = simulation.ParseFaults(faults)
	must(u.t, err)
	s, err := service.Open(service.Options{Project: u.Project, Home: u.Home, Simulation: &settings})
	must(u.t, err)
	u.t.Cleanup(func() { s.Close() })
	return user{mcpsource.Importer{Service: s}, u.t}
}

func (u user) story() {
	replying := func(reply string) string { return `{"do":"reply","reply":` + reply + `}` }
	const long = `{"id":9007199254740993}`
	says(u.t, u.data("read", replying(`{"result":{"content":[],"structuredContent":`+long+`}}`)), long)
	says(u.t, u.data("read", `{"do":"env"}`), "FAKE_TOKEN=")
	for reply, want := range map[string]string{
		`{"result":{"isError":true,"content":[{"type":"text","text":"no"}]}}`: "unknown: the tool reported an error",
		`{"result":{"resultType":"input_required","requestState":"s"}}`:       "unknown: the tool asked for more input",
		`{"error":{"code":-32602,"message":"Unknown tool"}}`:                  "failed: the MCP server fake answered",
	} {
		_ = u.fails(u.request("write", replying(reply)), want)
	}
	_ = u.fails(u.request("write", `{"do":"die"}`), " unknown:")
}

func TestToolsAreRecordedAndSimulatedWithNoServer(t *testing.T) {
	t.Parallel()
	u, path := withChild(t, map[string]string{"FAKE_TOKEN": token}), filepath.Join(t.TempDir(), "tape.json")
	u.under(simulation.Settings{Record: path}, "").story()
	if text, err := os.ReadFile(path); err != nil || strings.Contains(string(text), token) {
		t.Fatalf("%v: %s", err, text)
	}
	u.called(6)

	u.under(simulation.Settings{Replay: path}, "").story()
	demo := u.under(simulation.Settings{Demo: true}, "fake.read=503,fake.write=lose-reply")
	result := demo.result(u.request("read", `{}`))
	says(t, fmt.Sprint(string(result.Data), result.Attempts), `"the result of read"2`)
	_ = demo.fails(u.request("write", `{}`), "network unknown")
	u.called(6)
}
