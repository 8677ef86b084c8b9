package temporal

import (
	"log/slog"
	"strings"
	"testing"
)

func TestBadSettingsAreNamedAndNotQuoted(t *testing.T) {
	for settings, want := range map[string]string{
		"TLS=maybe":                         "must be true or false",
		"TLS=false API_KEY=hidden":          "needs TLS",
		"TLS_CERT=hidden":                   "go together",
		"TLS_CERT=hidden TLS_KEY=hidden":    "a certificate and its key",
		"TLS_CA=hidden":                     "ERRAND_TEMPORAL_TLS_CA must name",
		"TLS_CA=security.go API_KEY=hidden": "ERRAND_TEMPORAL_TLS_CA must name",
	} {
		environ := []string{"ERRAND_TEMPORAL_ADDRESS=127.0.0.1:1"}
		for setting := range strings.FieldsSeq(settings) {
			environ = append(environ, "ERRAND_TEMPORAL_"+setting)
		}
		_, err := Open(Options{Environ: environ, Log: slog.New(slog.DiscardHandler)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
