package tool

import (
	"os"
	"slices"
	"strings"
	"unicode"
)

// Reserved reports whether a variable may hold one of errand's own secrets, which no provider and no
// child process is given. Windows ignores the case of the name.
//
// Whole families are reserved, so that a new setting in one is safe from the start. The rest of ERRAND_
// is left to users, who call a key ERRAND_STRIPE_KEY, and to helpers, which may need ERRAND_HOME.
func Reserved(variable string) bool {
	name := strings.ToUpper(variable)
	if setting, ours := strings.CutPrefix(name, "ERRAND_"); ours {
		family, _, _ := strings.Cut(setting, "_")
		// The directory and the mirror are URLs, which can hold a password.
		reserved := []string{"TOKEN", "VAULT", "DATABASE", "OIDC", "MCP", "TEMPORAL", "DIRECTORY", "MIRROR"}
		return slices.Contains(reserved, family)
	}
	if name == "PGPASSWORD" || name == "PGSSLPASSWORD" { // the driver takes what the store's URL leaves out from these
		return strings.TrimSpace(os.Getenv("ERRAND_DATABASE_URL")) != ""
	}
	return name == "SWYTCHCODE_TOKEN" || strings.HasPrefix(name, "OTEL_") && strings.HasSuffix(name, "_HEADERS")
}

// ChildEnviron returns the environment for a child process: this one's, less what is Reserved or named in also.
func ChildEnviron(also ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return Reserved(name) ||
			slices.ContainsFunc(also, func(other string) bool { return strings.EqualFold(name, other) })
	})
}

// VariableName returns text in capitals, with _ for all but the letters and digits of ASCII.
func VariableName(text string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToUpper(r)
		}
		return '_'
	}, text)
}
