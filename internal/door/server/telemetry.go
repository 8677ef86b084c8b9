package server

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// OpenTelemetry's Go SDK leaves the variables in this file to its user. It reads the others itself.

// otelSetting returns a variable's values. Their case does not count.
func otelSetting(name string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(os.Getenv(name), ",", " ")))
}

// wantsTraces reports whether spans are to be exported, and warns of a setting that cannot be followed.
func wantsTraces(log *slog.Logger) bool {
	exporters := otelSetting("OTEL_TRACES_EXPORTER")
	switch {
	case slices.Contains(otelSetting("OTEL_SDK_DISABLED"), "true"), slices.Contains(exporters, "none"):
		return false
	case len(exporters) > 0 && !slices.Contains(exporters, "otlp"):
		log.Warn("no spans are exported, since OTEL_TRACES_EXPORTER can only be otlp or none")
		return false
	case len(exporters) == 0 &&
		os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "":
		return false
	}
	protocol := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"))
	if strings.EqualFold(strings.TrimSpace(protocol), "grpc") {
		log.Warn("spans go by OTLP over HTTP, and not gRPC", "suggested_action",
			"give OTEL_EXPORTER_OTLP_ENDPOINT the collector's HTTP port, usually 4318")
	}
	return true
}

// propagator returns what reads a request's traceparent, unless OTEL_PROPAGATORS leaves that out.
func propagator() propagation.TextMapPropagator {
	if named := otelSetting("OTEL_PROPAGATORS"); len(named) > 0 && !slices.Contains(named, "tracecontext") {
		return propagation.NewCompositeTextMapPropagator()
	}
	return propagation.TraceContext{}
}

// exportTraces sends spans by OTLP over HTTP, as the OTEL_* variables say.
func exportTraces(ctx context.Context, log *slog.Logger) (*sdktrace.TracerProvider, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("spans were lost", "error", err.Error()) }))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "errand-server")),
		resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service)), nil
}
