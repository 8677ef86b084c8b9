package auth

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// replyMembers lists what only the replies of token endpoints, and the files that keep them, have.
func replyMembers() []string {
	return strings.Fields(`token_type scope scopes id_token expires expires_at expires_on expiry expiry_date issued_at
		created_at refresh_token_expires_in instance_url user_id account_id ok authed_user`)
}

// unknownMember finds a member that would be ignored, since a misspelt base_url would send the credential elsewhere.
// A token endpoint's whole reply may have any that is no slip for one of ours.
func unknownMember(members map[string]json.RawMessage) *fault.Error {
	own := []string{"access_token", "refresh_token", "expires_in", "client_id", "client_secret", "also", "base_url"}
	usual := replyMembers()
	isReply := hasAny(members, usual...) || hasAny(members, "refresh_token", "expires_in")
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(own, name) || slices.Contains(usual, name) || keys.Reads(name) {
			continue
		}
		slip := slices.ContainsFunc(own, func(meant string) bool {
			return members[meant] == nil && fault.IsSlip(name, meant)
		})
		if isReply && !slip {
			continue
		}
		e := fault.New(fault.Validation, "the credential has an unknown key %q%s", name, fault.DidYouMean(name, own))
		if len(name) > 24 || strings.ContainsAny(name, "0123456789") { // it may be a secret in the wrong place
			e = fault.New(fault.Validation, "the credential has an unknown key")
		}
		return fault.Hinted(e, "the usual ones are %s", strings.Join(own, ", "))
	}
	return nil
}

func hasAny(members map[string]json.RawMessage, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return members[name] != nil })
}

// checkJSON checks the members of an offer that is a JSON object, and reads the base_url beside a nested token.
func (o *Offer) checkJSON(text []byte) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil {
		return nil //nolint:nilerr // it is a bare key, or ParseOffer says what is wrong with it
	}
	if baseURL := members["base_url"]; baseURL != nil && json.Unmarshal(baseURL, &o.BaseURL) != nil {
		return fault.New(fault.Validation, "base_url must be a string")
	}
	if hasAny(members, "access_token", "refresh_token", "authed_user") && !hasAny(members, "login") {
		o.Key = nil // beside a token, Slack's app_id or Google's token_uri is no part of a key
	}
	o.Unknown = unknownMember(members)
	return nil
}

// Object returns the offer as JSON that ParseOffer reads back. It holds the secrets.
func (o *Offer) Object() (*doc.Object, error) {
	v, err := doc.From(struct {
		*Offer
		Login keys.Key `json:"login,omitempty"`
		TLS   keys.Key `json:"tls,omitempty"`
	}{o, o.Key, o.Certificate})
	object, _ := v.(*doc.Object)
	return object, err
}

// AddClient completes an offer for a flow, or for a refresh, with the team's own OAuth client.
func (r *Resolver) AddClient(t *Target, tenant, flow string, o *Offer) error {
	main, prefix := t.Parts()[0], Prefix(t.Name)
	if tenant != "" && flow == FlowClient { // there the client is the account, so a tenant brings its own
		o.ClientID = cmp.Or(o.ClientID, main.ClientID)
		return nil
	}
	onSite := t.OnSite(main.TokenURL)
	if onSite && t.Site.Anyone { // the secret would go to whoever runs that server
		return nil
	}
	id, err := r.Variable(prefix + "_CLIENT_ID")
	shared := cmp.Or(string(id), main.ClientID)
	if o.ClientID == "" && err != nil {
		return err
	}
	if o.ClientID = cmp.Or(o.ClientID, shared); o.ClientSecret != "" || onSite && o.ClientID != shared {
		return nil
	}
	secret, err := r.Variable(prefix + "_CLIENT_SECRET")
	o.ClientSecret = redact.Sealed(secret)
	return err
}

// UnattendedFlow returns the flow that an offer needs where no one can be sent to a browser, or "" for none.
func (t *Target) UnattendedFlow(o Offer) string {
	if o.ClientSecret != "" && !o.HasToken() && len(o.Key) == 0 && !t.Parts()[0].Keyed() {
		return FlowClient
	}
	return ""
}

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
		fields = []Field{{Name: clientField, Label: "Client id", Plain: true}, {Name: secretField, Label: "Client secret"}}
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
