package project

import (
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Events is "events" in tooling.json: the names of the variables that hold the receiver's URL and the signing secret.
type Events struct {
	URLEnv    string `json:"url_env"`
	SecretEnv string `json:"secret_env"`
}

// ParseEvents reads Tooling.Events, and returns nil if there is none. A fault there stops no call.
func ParseEvents(v any) (*Events, error) {
	if v == nil {
		return nil, nil
	}
	e := &Events{}
	if doc.Decode(v, e, "events") != nil || !isVariable(e.URLEnv) || !isVariable(e.SecretEnv) {
		// It quotes no value, which may be the secret itself.
		bad := fault.New(fault.Config, "%s: events must have just url_env and secret_env, each the name of a variable",
			ToolingFile)
		return nil, fault.Hinted(bad,
			`write "events": {"url_env": "EVENTS_URL", "secret_env": "EVENTS_SECRET"}, and set those variables`)
	}
	return e, nil
}

func isVariable(name string) bool {
	return name != "" && !strings.ContainsAny(name, ":/$= ") && !strings.HasPrefix(name, "whsec_")
}
