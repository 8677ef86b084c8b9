package auth

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// hasParts reports whether a's secret is a keys.Key. a may be nil.
func hasParts(a *tool.Auth) bool { return a.Keyed() || a != nil && a.Type == keys.TLS }

// wanted lists all that is looked for: what is placed in the request, and then the client certificate.
func wanted(a *tool.Auth) []*tool.Auth {
	if a == nil || a.TLS == nil {
		return placements(a)
	}
	return append(placements(a), &tool.Auth{Type: keys.TLS, TLS: a.TLS})
}

// PartVariables lists the variables that a key or a certificate needs, or is nil if a is a plain secret.
func PartVariables(provider string, a *tool.Auth) (names []string) {
	for _, part := range keys.Parts(Prefix(provider), a) {
		if !part.Optional {
			names = append(names, part.Variable)
		}
	}
	return names
}

// wholeVariables lists those that may hold all of a key, as JSON.
func wholeVariables(provider string, a *tool.Auth) []string {
	if a.Type == keys.TLS || len(a.Env) > 0 {
		return a.Env
	}
	return []string{Prefix(provider) + "_CREDENTIALS"}
}

// lookup returns a variable's value, or "".
type lookup func(name string) (string, error)

func (s *search) partsInEnvironment(context.Context) (*source, error) {
	return s.partsIn(FromEnvironment, func(name string) (string, error) {
		return strings.TrimSpace(os.Getenv(name)), nil
	})
}

func (s *search) partsInDotenv(context.Context) (*source, error) {
	return s.partsIn(FromDotenv, func(name string) (string, error) {
		_, value, err := s.fromDotenv([]string{name})
		return string(value), err
	})
}

// partsIn takes a key from one place alone, since parts from two could be two accounts'.
func (s *search) partsIn(kind string, get lookup) (*source, error) {
	parts := keys.Parts(Prefix(s.need.Name), s.auth)
	found, key := s.found(kind, "", ""), keys.Key{}
	for _, name := range wholeVariables(s.need.Name, s.auth) {
		text, err := s.valueOf(name, get, true)
		if err != nil {
			return nil, err
		}
		if text != "" {
			found.variable = name
			key, _ = keys.FromJSON([]byte(text))
			break
		}
	}
	for _, part := range parts {
		if key[part.Name] != "" {
			continue
		}
		isFile := slices.Contains([]string{keys.PrivateKey, keys.Certificate, keys.CertificateKey}, part.Name)
		text, err := s.valueOf(part.Variable, get, isFile && s.auth.Type != tool.AuthLogin)
		if err != nil {
			return nil, err
		}
		if key[part.Name] = redact.Sealed(text); text != "" && !part.Optional {
			found.variable = cmp.Or(found.variable, part.Variable)
		}
	}
	if found.variable == "" {
		return nil, nil
	}
	if s.auth.Type == keys.TLS && strings.Contains(key.Get(keys.Certificate), "PRIVATE KEY") { // one file has both
		key = certificateIn(key.Get(keys.Certificate))
	}
	var lacking []keys.Part
	if found.key, lacking = key.Only(parts); lacking != nil {
		return nil, fault.Hinted(fault.New(fault.Auth, "%s is set, but the credential for %s also needs %s",
			found, s.need.Name, lacking[0].Name), "set %s beside it", lacking[0].Variable)
	}
	return found, nil
}

func certificateIn(bundle string) keys.Key {
	return keys.Key{keys.Certificate: redact.Sealed(bundle), keys.CertificateKey: redact.Sealed(bundle)}
}

// valueOf returns a variable's value. One that is for PEM or JSON may name the file that has it.
func (s *search) valueOf(name string, get lookup, isFile bool) (string, error) {
	if err := s.checkVariables([]string{name}); err != nil {
		return "", err
	}
	value, err := get(name)
	if err != nil || !isFile || value == "" || keys.IsPEM(value) || strings.HasPrefix(value, "{") {
		return value, err
	}
	if !filepath.IsAbs(value) {
		value = filepath.Join(s.root, value)
	}
	text, ok := readKeyFile(value)
	if !ok { // the error would quote the value, which may be a secret of another kind
		return "", fault.Hinted(fault.New(fault.Auth,
			"%s holds neither PEM nor JSON, nor the path of a text file of up to %d KiB", name, MaxSecret>>10),
			"set it to the key or its path, or unset it")
	}
	return text, nil
}

func readKeyFile(path string) (string, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe could block for ever
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSecret+1))
	text, notText := doc.Text(data)
	return strings.TrimSpace(string(text)), err == nil && notText == nil && len(data) <= MaxSecret
}

// storedPart returns what a connection has for the search, or nil.
func (s *search) storedPart(c *Connection) *source {
	found := s.found(FromStore, "", "")
	switch {
	case s.auth.Type == keys.TLS:
		found.key = c.Certificate
	case s.main && s.auth.Type == tool.AuthSigV4:
		found.key, _ = c.Key.Only(keys.Parts("", s.auth))
	case s.main:
		found.secret = c.secret(s.auth, true)
		if c.tokenless() {
			return nil
		}
		return found
	default:
		found.secret = c.secret(s.auth, false)
	}
	if found.secret == "" && len(found.key) == 0 {
		return nil
	}
	return found
}

// keyFrom reads what a helper printed.
func (s *source) keyFrom(printed redact.Secret) (keys.Key, error) {
	key, _ := keys.FromJSON([]byte(printed))
	key, lacking := key.Only(keys.Parts("", s.auth))
	if lacking != nil {
		return nil, fault.Hinted(fault.New(fault.Auth, "%s printed no JSON with %s", s, lacking[0].Name),
			"have it print the JSON that `errand auth connect` takes")
	}
	return key, nil
}

// supplyHint says how to set the variables of a.
func supplyHint(provider string, a *tool.Auth) string {
	if hasParts(a) {
		return "set " + strings.Join(PartVariables(provider, a), " and ")
	}
	return "set " + strings.Join(Variables(provider, a), " or ")
}
