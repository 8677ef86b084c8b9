//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const temporalKey = "MARKED-api-key-77e1"

// guardTemporal returns an address at which Temporal wants TLS, a client's certificate and the API key.
// Its development server has none of them.
func guardTemporal(t *testing.T, temporal string, own certified) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: temporal})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+temporalKey {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", "16")
		w.Header().Set("Grpc-Message", "the key is refused")
	}))
	pair, err := tls.LoadX509KeyPair(own.certificate, own.key)
	check(t, err)
	front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	front.EnableHTTP2, front.Config.ErrorLog = true, proxy.ErrorLog
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.Listener.Addr().String()
}

// longWorkflow places n orders, and gives what the first got.
func longWorkflow(n int) string {
	text := `
arazzo: 1.0.1
info: {title: Long, version: "1"}
sourceDescriptions: [{name: till, url: ./till.yaml}]
workflows:
  - workflowId: make
    outputs: {session: $steps.order0.outputs.session}
    steps:
`
	for i := range n {
		text += fmt.Sprintf("      - {stepId: order%d, operationId: order, requestBody: {payload: {name: long, n: %[1]d}},"+
			" outputs: {session: '$response.body#/session'}}\n", i)
	}
	return text
}

func TestTemporalOverTLS(t *testing.T) {
	t.Parallel()
	f, own, client := newWorkers(t), certify(t), certify(t)
	f.startTemporal(t, "limit.historyCount.suggestContinueAsNew=20")
	soon(t, "Temporal is up", func() bool { return f.temporalCommand("workflow", "list").Run() == nil })
	front := guardTemporal(t, f.temporal, own)
	check(t, os.WriteFile(filepath.Join(f.owner.Dir, "long.arazzo.yaml"), []byte(longWorkflow(12)), 0o600))
	f.owner.run("get", "long.arazzo.yaml", "--name", "long")
	f.owner.run("add", "long.make")
	settings := []string{"ERRAND_TEMPORAL_API_KEY=" + temporalKey, "ERRAND_TEMPORAL_TLS_CA=" + own.authority,
		"ERRAND_TEMPORAL_TLS_CERT=" + client.certificate, "ERRAND_TEMPORAL_TLS_KEY=" + client.key}

	for name, wrong := range map[string][2]string{
		"key":       {"ERRAND_TEMPORAL_API_KEY=MARKED-another", "the key is refused"},
		"authority": {"ERRAND_TEMPORAL_TLS_CA=" + client.authority, "certificate"},
	} {
		t.Run("with the wrong "+name+", nothing is sent", func(t *testing.T) {
			r := f.start(t, front, append(slices.Clone(settings), wrong[0])...)
			told := r.client.finish(r.sell(name), 1, "network", "failed").Error
			if !strings.Contains(told, wrong[1]) || strings.Contains(told, "MARKED") || r.readiness() != "no_temporal" {
				t.Errorf("got %q, and the readiness %q", told, r.readiness())
			}
			f.sent(t, name, 0, 0, 0)
		})
	}

	t.Run("a long run continues as new, on two replicas, and makes each step once", func(t *testing.T) {
		replicas := []workerReplica{f.start(t, front, settings...), f.start(t, front, settings...)}
		soon(t, "both are ready", func() bool { return replicas[0].readiness()+replicas[1].readiness() == "readyready" })
		if answer := replicas[0].client.exec("long.make", "--key", "long"); !strings.Contains(string(answer.Data), markedReply) {
			t.Errorf("got %+v", answer)
		}
		f.sent(t, "long", 12, 0, 0)
		id := f.run(t, "long").ID
		soon(t, "it has ended", func() bool { return strings.Contains(f.history(t, id), "WORKFLOW_EXECUTION_COMPLETED") })
		if history := f.history(t, id); !strings.Contains(history, "continuedExecutionRunId") || strings.Contains(history, `"step":1}`) {
			t.Errorf("want only the last steps in %s", history)
		}
	})
}
