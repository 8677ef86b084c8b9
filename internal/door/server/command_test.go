package server

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABrokenProjectIsNamedAtTheStart(t *testing.T) {
	for _, broken := range []string{"", "tooling.json", "integrations/manifest.json", "integrations/policies.json"} {
		tm := newTeam(t, `{}`)
		if broken != "" {
			check(t, os.WriteFile(filepath.Join(tm.Project.Dir, broken), []byte(`{"cut": `), 0o600))
		}
		var log bytes.Buffer
		s, err := Open(Options{Project: tm.Project.Root, Home: tm.Home, Database: tm.Database,
			Log: slog.New(slog.NewTextHandler(&log, nil))})
		check(t, err)
		check(t, s.announce(t.Context(), "http://127.0.0.1:1"))
		check(t, s.Close())
		_, said, failing := strings.Cut(log.String(), "level=ERROR")
		if failing != (broken != "") || failing && !strings.Contains(said, filepath.Base(broken)) {
			t.Errorf("with %q broken, it logged %s", broken, &log)
		}
	}
}
