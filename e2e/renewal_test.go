//go:build e2e

package e2e

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/errand/errand/e2e/rig"
)

// certified is the files of a new authority, and of a certificate from it for this machine.
type certified struct{ authority, certificate, key string }

func certify(t *testing.T) certified {
	authority, config, err := rig.Certify()
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(config.Certificates[0].PrivateKey)
	check(t, err)
	write := func(contents []byte) string {
		name := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(name, contents, 0o600))
		return name
	}
	return certified{
		write(authority), write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: config.Certificates[0].Certificate[0]})),
		write(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

func TestServerTakesARenewedCertificateAndExportsNothingWhenOff(t *testing.T) {
	t.Parallel()
	var exported atomic.Bool
	collector := serve(t, func(http.ResponseWriter, *http.Request) { exported.Store(true) })
	owner := withThings(t, serve(t, answerOK), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector, "OTEL_SDK_DISABLED=true")
	first, second := certify(t), certify(t)
	var log bytes.Buffer
	agent, server := served(owner, "agent", &log, "--tls-cert", first.certificate, "--tls-key", first.key)
	trusting := func(c certified) user {
		return newUser(t, append(slices.Clone(agent.Env), "SSL_CERT_FILE="+c.authority)...)
	}
	trusting(first).exec("things.list")
	check(t, os.Rename(second.certificate, first.certificate))
	trusting(first).exec("things.list")
	trusting(first).exec("things.list")
	check(t, os.Rename(second.key, first.key))
	trusting(second).exec("things.list")

	exit := server.Stop(syscall.SIGTERM)
	warned, renewed := strings.Count(log.String(), "the earlier one stays"), strings.Count(log.String(), "was renewed")
	if exit != 0 || warned != 1 || renewed != 1 || exported.Load() {
		t.Errorf("it exited with %d, exported spans (%v), or logged otherwise than once:\n%s", exit, exported.Load(), &log)
	}
}
