package server

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/errand/errand/internal/testing/rig"
)

func TestOpenTelemetrysSwitches(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://collector.test "
	for settings, want := range map[string]string{ // whether it exports, warns, and reads a traceparent
		"":                                       "false false true",
		endpoint:                                 "true false true",
		endpoint + "SDK_DISABLED=TRUE":           "false false true",
		endpoint + "SDK_DISABLED=false":          "true false true",
		endpoint + "TRACES_EXPORTER=none":        "false false true",
		endpoint + "TRACES_EXPORTER=zipkin":      "false true true",
		endpoint + "EXPORTER_OTLP_PROTOCOL=grpc": "true true true",
		endpoint + "PROPAGATORS=none":            "true false false",
		"TRACES_EXPORTER=console,otlp":           "true false true",
		"PROPAGATORS=baggage,tracecontext":       "false false true",
	} {
		t.Run(settings, func(t *testing.T) {
			for name := range strings.FieldsSeq(`EXPORTER_OTLP_ENDPOINT EXPORTER_OTLP_TRACES_ENDPOINT SDK_DISABLED
				TRACES_EXPORTER EXPORTER_OTLP_PROTOCOL EXPORTER_OTLP_TRACES_PROTOCOL PROPAGATORS`) {
				t.Setenv("OTEL_"+name, "")
			}
			for setting := range strings.FieldsSeq(settings) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv("OTEL_"+name, value)
			}
			var log bytes.Buffer
			exports := wantsTraces(slog.New(slog.NewTextHandler(&log, nil)))
			rig.Equal(t, want, exports, log.Len() > 0, len(propagator().Fields()) > 0)
		})
	}
}
