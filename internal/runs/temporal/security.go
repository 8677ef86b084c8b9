package temporal

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"os"
	"strconv"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/keypair"
)

// tlsConfig returns nil for a connection in the clear. Any setting that needs TLS turns it on.
func tlsConfig(settings map[string]string, log *slog.Logger) (*tls.Config, error) {
	authority, certificate, key := settings["ERRAND_TEMPORAL_TLS_CA"], settings["ERRAND_TEMPORAL_TLS_CERT"],
		settings["ERRAND_TEMPORAL_TLS_KEY"]
	config := &tls.Config{ServerName: settings["ERRAND_TEMPORAL_TLS_SERVER_NAME"]}
	needed := authority+certificate+key+config.ServerName+settings["ERRAND_TEMPORAL_API_KEY"] != ""
	switch wanted, err := strconv.ParseBool(settings["ERRAND_TEMPORAL_TLS"]); {
	case err != nil && settings["ERRAND_TEMPORAL_TLS"] != "":
		return nil, fault.New(fault.Config, "ERRAND_TEMPORAL_TLS must be true or false")
	case err == nil && !wanted && needed:
		return nil, fault.New(fault.Config, "ERRAND_TEMPORAL_TLS is false, but an API key or a certificate needs TLS")
	case !wanted && !needed:
		return nil, nil
	case (certificate == "") != (key == ""):
		return nil, fault.New(fault.Config, "ERRAND_TEMPORAL_TLS_CERT and ERRAND_TEMPORAL_TLS_KEY go together")
	}
	// A key may have been given in place of its file's name, so no error quotes a setting.
	if authority != "" {
		config.RootCAs = x509.NewCertPool()
		if text, err := os.ReadFile(authority); err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fault.New(fault.Config, "ERRAND_TEMPORAL_TLS_CA must name a readable PEM file with a certificate")
		}
	}
	if certificate != "" {
		files, err := keypair.Open(certificate, key, log)
		if err != nil {
			return nil, fault.New(fault.Config, "ERRAND_TEMPORAL_TLS_CERT and ERRAND_TEMPORAL_TLS_KEY must name "+
				"readable PEM files, with a certificate and its key")
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return files.Current(), nil
		}
	}
	return config, nil
}
