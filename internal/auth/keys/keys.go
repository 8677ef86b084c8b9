// Package keys reads the credentials that have several parts, such as a service account or a certificate with its key.
// No error quotes a value.
package keys

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/redact"
)

// The names of the parts.
const (
	AccessKeyID     = "access_key_id"
	SecretAccessKey = "secret_access_key"
	SessionToken    = "session_token"
	AppID           = "app_id"
	InstallationID  = "installation_id"
	Issuer          = "client_email"
	Subject         = "subject"
	PrivateKey      = "private_key"
	PrivateKeyID    = "private_key_id"
	TokenURI        = "token_uri"
	Certificate     = "certificate"
	CertificateKey  = "key"
)

// TLS is the type under which a client certificate is looked for.
const TLS = "tls"

// Key is a credential's parts, by name.
type Key map[string]redact.Sealed

// Get returns a part, or "".
func (k Key) Get(name string) string { return string(k[name]) }

// Part is one value that a type of credential takes.
type Part struct {
	Name string
	// Variable is where the environment has it.
	Variable string
	Optional bool
}

// Parts lists what a takes. prefix is what its provider's variables start with.
func Parts(prefix string, a *tool.Auth) (parts []Part) {
	add := func(prefix string, optional bool, names ...string) {
		for _, name := range names {
			parts = append(parts, Part{name, strings.ToUpper(prefix + "_" + name), optional})
		}
	}
	switch a.Type {
	case tool.AuthSigV4:
		add("AWS", false, AccessKeyID, SecretAccessKey)
		add("AWS", true, SessionToken)
	case tool.AuthGitHubApp:
		add(prefix, false, AppID, InstallationID, PrivateKey)
	case tool.AuthJWTBearer:
		add(prefix, false, Issuer, PrivateKey)
		add(prefix, true, PrivateKeyID, Subject, TokenURI)
	case tool.AuthLogin:
		add(prefix, false, a.Login.Secrets()...)
	case TLS:
		add(prefix+"_TLS", false, Certificate, CertificateKey)
		for i, own := range []string{a.TLS.CertificateEnv, a.TLS.KeyEnv} {
			if own != "" {
				parts[i].Variable = own
			}
		}
	}
	return parts
}

// Only returns the key with these parts alone, and the needed ones that it lacks.
func (k Key) Only(parts []Part) (only Key, lacking []Part) {
	only = Key{}
	for _, p := range parts {
		if k[p.Name] != "" {
			only[p.Name] = k[p.Name]
		} else if !p.Optional {
			lacking = append(lacking, p)
		}
	}
	return only, lacking
}

// Kind returns the type of credential that only this key's parts would be for, or "".
func (k Key) Kind() string {
	switch {
	case k[SecretAccessKey] != "":
		return tool.AuthSigV4
	case k[InstallationID]+k[AppID] != "":
		return tool.AuthGitHubApp
	case k[PrivateKey] != "":
		return tool.AuthJWTBearer
	}
	return ""
}

// Secrets returns the parts that must not be shown. Those that only say who is calling turn up in honest replies.
func (k Key) Secrets() (secrets []redact.Secret) {
	public := []string{AccessKeyID, AppID, InstallationID, Issuer, Subject, PrivateKeyID, TokenURI, Certificate,
		"user", "username", "email", "client_id", "account_id", "tenant_id"}
	for _, name := range slices.Sorted(maps.Keys(k)) {
		if !slices.Contains(public, name) {
			secrets = append(secrets, redact.Secret(k[name]))
		}
	}
	return secrets
}

// spellings maps the names in the files and outputs of Google, AWS and GitHub, and our own, to a part's.
// What maps to "" is known, and of no use.
func spellings() map[string]string {
	all := map[string]string{
		"AccessKeyId": AccessKeyID, "SecretAccessKey": SecretAccessKey, "SessionToken": SessionToken,
		"aws_access_key_id": AccessKeyID, "aws_secret_access_key": SecretAccessKey, "aws_session_token": SessionToken,
		"issuer": Issuer, "pem": PrivateKey,
	}
	for _, name := range []string{AccessKeyID, SecretAccessKey, SessionToken, AppID, InstallationID, Issuer, Subject,
		PrivateKey, PrivateKeyID, TokenURI, "username", "password"} {
		all[name] = name
	}
	for _, name := range strings.Fields("type project_id auth_uri auth_provider_x509_cert_url client_x509_cert_url " +
		"universe_domain Version Expiration AccountId AssumedRoleUser PackedPolicySize Credentials " +
		"AccessKey login tls SourceIdentity SubjectFromWebIdentityToken Provider Audience ResponseMetadata") {
		all[name] = ""
	}
	return all
}

// Reads reports whether FromJSON knows a member of this name.
func Reads(name string) bool {
	_, known := spellings()[name]
	return known
}

// FromJSON returns the key and the client certificate in a JSON object. Either may be empty.
func FromJSON(text []byte) (key, certificate Key) {
	var members map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()          // an id may be written as a number
	_ = decoder.Decode(&members) // what is no object has no parts
	key, names := Key{}, spellings()
	// as the aws command nests them
	for _, object := range []any{members, members["Credentials"], members["AccessKey"]} {
		for written, value := range texts(object) {
			if name := names[written]; name != "" {
				key[name] = value
			}
		}
	}
	maps.Copy(key, texts(members["login"]))
	return key, texts(members["tls"])
}

func texts(v any) Key {
	object, _ := v.(map[string]any)
	key := Key{}
	for name, value := range object {
		text, _ := value.(string)
		if number, ok := value.(json.Number); ok {
			text = number.String()
		}
		if strings.TrimSpace(text) != "" {
			key[name] = redact.Sealed(text)
		}
	}
	return key
}
