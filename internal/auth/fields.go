package auth

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// Field is one thing that a customer types to connect.
type Field struct {
	Name, Label string
	// Plain means that it is no secret, and Lines that it is a file's text.
	Plain, Lines, Optional bool
}

// The names of fields, beside a key's parts and the variables of auth.also.
const (
	keyField, fileField           = "key", "file"
	userField, passwordField      = "user", "password"
	clientField, secretField      = "client_id", "client_secret"
	certificateField, tlsKeyField = "tls_certificate", "tls_key"
)

// Fields lists what a customer types for the target.
func (t *Target) Fields() (fields []Field) {
	switch a := t.Parts()[0]; {
	case a.Type == tool.AuthJWTBearer:
		fields = []Field{{Name: fileField, Label: "The JSON of your service account's key", Lines: true}}
	case a.Keyed():
		for _, part := range keys.Parts("", a) {
			isSecret := keys.Key{part.Name: "x"}.Secrets() != nil
			fields = append(fields, Field{Name: part.Name, Label: label(part.Name), Plain: !isSecret,
				Lines: part.Name == keys.PrivateKey, Optional: part.Optional})
		}
	case a.Type == tool.AuthBasic:
		fields = []Field{{Name: userField, Label: "User name or email", Plain: true},
			{Name: passwordField, Label: "Password or token", Optional: true}}
	case a.Type == tool.AuthOAuth2 && DefaultFlow(a) == FlowClient:
		fields = []Field{{Name: clientField, Label: "Client id", Plain: true},
			{Name: secretField, Label: "Client secret"}}
	case a.Type != tool.AuthNone:
		fields = []Field{{Name: keyField, Label: "API key or token"}}
	}
	for _, part := range t.Parts()[1:] {
		fields = append(fields, Field{Name: part.Env[0], Label: cmp.Or(part.Name, part.Env[0])})
	}
	if t.Parts()[0].TLS != nil {
		fields = append(fields, Field{Name: certificateField, Label: "Client certificate, as PEM", Lines: true},
			Field{Name: tlsKeyField, Label: "Its private key, as PEM", Lines: true})
	}
	return fields
}

func label(name string) string {
	return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
}

// OfferFrom reads the answers to Fields. They pass through ParseOffer, as every credential does.
func (t *Target) OfferFrom(answers url.Values) (o Offer, err error) {
	typed := keys.Key{}
	for _, f := range t.Fields() {
		text := strings.TrimSpace(strings.ReplaceAll(answers.Get(f.Name), "\r\n", "\n"))
		if text == "" && !f.Optional {
			return o, fault.New(fault.Validation, "fill in %q", f.Label)
		}
		typed[f.Name] = redact.Sealed(text)
	}
	switch a := t.Parts()[0]; {
	case a.Type == tool.AuthJWTBearer:
		o.Key, _ = keys.FromJSON([]byte(typed[fileField]))
		if len(o.Key) == 0 {
			return o, fault.New(fault.Validation, "that is not the JSON of a service account's key")
		}
	case a.Keyed():
		o.Key, _ = typed.Only(keys.Parts("", a))
	case a.Type == tool.AuthBasic:
		o.AccessToken = typed[userField] + ":" + typed[passwordField]
	default:
		o.AccessToken, o.ClientID, o.ClientSecret = typed[keyField], typed.Get(clientField), typed[secretField]
	}
	for _, part := range t.Parts()[1:] {
		if o.Also == nil {
			o.Also = map[string]redact.Sealed{}
		}
		o.Also[part.Env[0]] = typed[part.Env[0]]
	}
	if t.Parts()[0].TLS != nil {
		o.Certificate = keys.Key{keys.Certificate: typed[certificateField], keys.CertificateKey: typed[tlsKeyField]}
	}
	object, err := o.Object()
	if err != nil {
		return Offer{}, err
	}
	return ParseOffer(doc.Marshal(object))
}
