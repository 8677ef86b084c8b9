package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
)

// watch is the log, the metrics and the spans. None of them holds an argument, a path, a reply or a message.
type watch struct {
	log     *slog.Logger
	tracer  trace.Tracer
	parents propagation.TextMapPropagator
	metrics http.Handler

	requests, calls, attempts   *prometheus.CounterVec
	callSeconds, attemptSeconds *prometheus.HistogramVec
}

func newWatch(log *slog.Logger, traces trace.TracerProvider, calls *lane, testVariables []string) *watch {
	if traces == nil {
		traces = noop.NewTracerProvider()
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help,
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 15)}, []string{label})
	}
	registry := prometheus.NewRegistry()
	w := &watch{
		parents: propagator(),
		log:     log, tracer: traces.Tracer("errand"), metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: counter("errand_http_requests_total", "Requests to this server.", "route", "status"),
		calls:    counter("errand_calls_total", "Calls, by how they ended.", "tool", "outcome", "category"),
		attempts: counter("errand_attempts_total", "Requests to providers; status 0 is no reply.", "integration",
			"status"),
		callSeconds:    histogram("errand_call_duration_seconds", "Whole calls, with their waits.", "outcome"),
		attemptSeconds: histogram("errand_attempt_duration_seconds", "Requests to providers.", "integration"),
	}
	registry.MustRegister(w.requests, w.calls, w.attempts, w.callSeconds, w.attemptSeconds,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "errand_calls_in_flight",
			Help: "Calls that count towards --max-calls."},
			func() float64 { return float64(calls.count()) }),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, name := range testVariables {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "errand_test_variable",
			Help: "A variable of a test that is set.", ConstLabels: prometheus.Labels{"name": name}},
			func() float64 { return 1 }))
	}
	return w
}

func (w *watch) request(pattern string, status int, took time.Duration, who, client string) {
	w.requests.WithLabelValues(pattern, strconv.Itoa(status)).Inc()
	w.log.Info("request", "route", pattern, "status", status, "duration_ms", took.Milliseconds(), "principal", who,
		"client", client)
}

// Call implements api.Observer.
func (w *watch) Call(ctx context.Context, tool string) (context.Context, func(string, *fault.Error)) {
	began := time.Now()
	ctx, span := w.tracer.Start(ctx, "errand.call", trace.WithSpanKind(trace.SpanKindServer))
	return ctx, func(id string, failure *fault.Error) {
		e := cmp.Or(failure, &fault.Error{Outcome: fault.Succeeded, CallID: id})
		// These can come before the tool is found, and a client's text must not become a label.
		early := []fault.Category{fault.NotFound, fault.Config, fault.Internal, fault.Cancelled}
		if e.Attempts == 0 && slices.Contains(early, e.Category) {
			tool = ""
		}
		outcome, category, took := string(e.Outcome), string(e.Category), time.Since(began)
		w.calls.WithLabelValues(tool, outcome, category).Inc()
		w.callSeconds.WithLabelValues(outcome).Observe(took.Seconds())
		span.SetAttributes(attribute.String("errand.tool", tool), attribute.String("errand.call_id", e.CallID),
			attribute.String("errand.outcome", outcome))
		if category != "" {
			span.SetStatus(codes.Error, category)
		}
		span.End()
		w.log.Info("call", "tool", tool, "call_id", cmp.Or(e.CallID, e.RunID), "outcome", outcome, "category", category,
			"duration_ms", took.Milliseconds(), "principal", access.From(ctx).Name)
	}
}

// Attempt implements api.Observer.
func (w *watch) Attempt(ctx context.Context, row *audit.Attempt, _ bool) func() {
	began := time.Now()
	_, span := w.tracer.Start(ctx, "errand.attempt", trace.WithSpanKind(trace.SpanKindClient))
	return func() {
		w.attempts.WithLabelValues(row.Integration, strconv.Itoa(row.Status)).Inc()
		w.attemptSeconds.WithLabelValues(row.Integration).Observe(time.Since(began).Seconds())
		span.SetAttributes(attribute.String("http.request.method", row.Method), attribute.String("server.address", row.Host),
			attribute.Int("http.response.status_code", row.Status), attribute.Int("errand.attempt", row.Attempt),
			attribute.Bool("errand.sent", row.Sent))
		if row.Status == 0 || row.Status >= 400 {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}
