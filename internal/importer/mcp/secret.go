package mcp

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/importer"
)

// shortestFound keeps a secret such as "1234" from being found in values that only happen to hold it.
const shortestFound = 6

// secretFinder tells secrets from settings. A secret is masked in results, so a path or a switch must not pass for one.
type secretFinder struct {
	// label finds the names inside a value, as in {"apiKey": …}, ?token=… and --token ….
	label *regexp.Regexp
	// login finds a password or a key before a host, also in addresses that are no valid URL.
	login *regexp.Regexp
	path  *regexp.Regexp
	// known are the values of the secret variables that have been filled in.
	known []string
}

func newSecretFinder() secretFinder {
	return secretFinder{
		label: regexp.MustCompile(`(?:^|[\s"'{,;&?])(?:([\w.-]+)["']?\s*[=:]|(--[\w-]+)\s)`),
		login: regexp.MustCompile(`(?i)://[^/\s:]*:\S*@|(?:https?|redis)://[^/\s]+@|:\S+@tcp\(|bearer `),
		path:  regexp.MustCompile(`^(?:/|~/|\.\.?/|[A-Za-z]:[/\\]|` + regexp.QuoteMeta(ProjectFolder) + `)`),
	}
}

// isSecret judges a value by its name and by what it holds.
func (f *secretFinder) isSecret(name, value string) bool {
	switch {
	case slices.Contains([]string{"", "true", "false", "0", "1"}, strings.ToLower(value)):
		return false
	case f.holdsSecret(value):
		return true
	case strings.Contains(value, "://"): // the address at which to sign in is no secret
		return secretName(name) && !strings.Contains(variableName(name), "AUTH")
	}
	return secretName(name) && !f.isPath(value)
}

// isPath asks more of a value that starts with a slash, since a key in base64 may too.
func (f *secretFinder) isPath(value string) bool {
	if strings.HasPrefix(value, "/") && !strings.Contains(value, ".") {
		_, err := os.Stat(value)
		return err == nil
	}
	return f.path.MatchString(value)
}

func (f *secretFinder) holdsSecret(value string) bool {
	// A path, a package's version and an image's digest can look generated.
	generated := func(word string) bool {
		return !f.path.MatchString(word) && !strings.Contains(word, "@") &&
			slices.ContainsFunc(strings.Split(word, "/"), importer.TokenLike)
	}
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` "',;&?=[]`, r) })
	return f.login.MatchString(value) || slices.ContainsFunc(words, generated) ||
		slices.ContainsFunc(f.label.FindAllStringSubmatch(value, -1),
			func(m []string) bool { return secretName(m[1] + m[2]) }) ||
		slices.ContainsFunc(f.known, func(secret string) bool {
			return value == secret || len(secret) >= shortestFound && strings.Contains(value, secret)
		})
}

func secretName(name string) bool {
	words := strings.Split(variableName(name), "_")
	if slices.Contains(strings.Fields("PATH FILE DIR MODE TYPE METHOD"), words[len(words)-1]) {
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(strings.Fields("KEY PAT PASS PWD AUTH DSN JWT WEBHOOK"), word) ||
			slices.ContainsFunc(strings.Fields("APIKEY TOKEN SECRET PASSWORD PASSWD PASSPHRASE AUTHORIZATION COOKIE "+
				"CREDENTIAL CREDENTIALS"), func(end string) bool { return strings.HasSuffix(word, end) })
	})
}
