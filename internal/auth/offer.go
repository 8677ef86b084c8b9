package auth

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// Offer is what a user gives to `auth connect`, at any door.
type Offer struct {
	AccessToken  redact.Sealed            `json:"access_token,omitempty"`
	RefreshToken redact.Sealed            `json:"refresh_token,omitempty"`
	ExpiresIn    any                      `json:"expires_in,omitempty"`
	ClientID     string                   `json:"client_id,omitempty"`
	ClientSecret redact.Sealed            `json:"client_secret,omitempty"`
	Also         map[string]redact.Sealed `json:"also,omitempty"`
	BaseURL      string                   `json:"base_url,omitempty"`
	// Key mints or signs, and Certificate is a client certificate. keys.FromJSON reads them.
	Key         keys.Key `json:"-"`
	Certificate keys.Key `json:"-"`
	// Unknown is the error for a member that nothing reads. Only ParseOfferLeniently leaves one.
	Unknown *fault.Error `json:"-"`
}

// ParseOffer reads a bare key or a JSON object, and refuses an unknown member. No error quotes a value.
func ParseOffer(data []byte) (Offer, error) {
	o, err := ParseOfferLeniently(data)
	if o.Unknown != nil {
		return o, o.Unknown
	}
	return o, err
}

// ParseOfferLeniently is ParseOffer for `auth connect`, to which scripts pipe whatever their provider gave them.
func ParseOfferLeniently(data []byte) (o Offer, err error) {
	text, err := doc.Text(data)
	text = bytes.TrimSpace(text)
	o.Key, o.Certificate = keys.FromJSON(text)
	switch malformed := o.checkJSON(text); {
	case err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return o, fault.New(fault.Validation, "the credential is not UTF-8 text")
	case len(text) > MaxSecret:
		return o, fault.New(fault.Validation, "the credential is larger than the limit of %d KiB", MaxSecret>>10)
	case malformed != nil:
		return o, malformed
	case !bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte("-----BEGIN CERTIFICATE")):
		o.Certificate = certificateIn(string(text))
	case !bytes.HasPrefix(text, []byte("{")) && keys.IsPEM(string(text)):
		o.Key = keys.Key{keys.PrivateKey: redact.Sealed(text)}
	case !bytes.HasPrefix(text, []byte("{")):
		// Windows's `echo "key"` passes the quotes on.
		if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
			text = text[1 : n-1]
		}
		o.AccessToken = redact.Sealed(text)
	case json.Unmarshal(oauth.UserToken(text), &o) != nil || o.Empty():
		return o, fault.Hinted(fault.New(fault.Validation, "the credential starts like JSON, but is not an object "+
			"with access_token, refresh_token or client_secret as a string"),
			`give the bare key, or {"access_token":"…","refresh_token":"…","expires_in":3600,"client_secret":"…"}`)
	}
	if _, ok := oauth.Seconds(o.ExpiresIn); !ok && o.ExpiresIn != nil {
		return o, fault.New(fault.Validation, "expires_in must be a number of seconds")
	}
	if strings.ContainsFunc(string(o.AccessToken+o.RefreshToken+o.ClientSecret), unicode.IsControl) {
		return o, fault.Hinted(fault.New(fault.Validation,
			"the credential holds a line break or another control character"), "give the key alone, on one line")
	}
	return o, nil
}

// Empty reports whether the offer holds no secret.
func (o *Offer) Empty() bool {
	return !o.HasToken() && o.ClientSecret == "" && len(o.Key)+len(o.Certificate) == 0
}

// HasToken reports whether the offer can be stored as it is, with no flow.
func (o *Offer) HasToken() bool { return o.AccessToken != "" || o.RefreshToken != "" }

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
