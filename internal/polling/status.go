package polling

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/jq"
)

// addresses are those that the usual replies give. A field of another type stays empty.
type addresses struct {
	StatusURL        string `json:"statusUrl"`
	SnakeStatusURL   string `json:"status_url"`
	ResourceLocation string
}

func addressesIn(r *engine.Reply) (a addresses) {
	_ = json.Unmarshal(r.Data(), &a) // it fills in what it can
	return a
}

func (j *job) monitorHeader(r *engine.Reply) string {
	h := j.Headers(r)
	return cmp.Or(h["operation-location"], h["azure-asyncoperation"])
}

// monitor returns where the call's own reply says to look, or "".
func (j *job) monitor(ctx context.Context) (string, error) {
	r := j.accepted
	if filter := j.Policy.Poll.URL; filter != "" {
		return j.text(ctx, "url", filter, r)
	}
	s := addressesIn(r)
	return cmp.Or(j.monitorHeader(r), r.Location, j.Headers(r)["content-location"], s.StatusURL, s.SnakeStatusURL), nil
}

// nextMonitor returns where the latest look says to look next, or "".
func (j *job) nextMonitor() string {
	if j.latest.Status != http.StatusAccepted || j.Policy.Poll.URL != "" {
		return ""
	}
	if j.monitorHeader(j.accepted) != "" { // Location is then the result's
		return j.monitorHeader(j.latest)
	}
	return j.latest.Location
}

// result returns the address of what the finished work made, or "" if the latest reply is that.
func (j *job) result(ctx context.Context, monitor string) (string, error) {
	if filter := j.Policy.Poll.Result; filter != "" {
		return j.text(ctx, "result", filter, j.latest)
	}
	address := addressesIn(j.latest).ResourceLocation
	if j.monitorHeader(j.accepted) == monitor && j.Target.Method != http.MethodDelete {
		address = cmp.Or(address, j.accepted.Location)
	}
	if address == monitor {
		return "", nil
	}
	return address, nil
}

// over reports whether the latest reply says that the work is done. Work that went wrong is an error.
func (j *job) over(ctx context.Context) (bool, error) {
	settings := j.Policy.Poll
	if j.latest.SeeOther && j.latest.Status != http.StatusAccepted && settings.Done == "" {
		return true, nil // this is what the work made, and its status is its own
	}
	stage, said := stageIn(j.latest.Data())
	wrong := stage == failed
	if settings.Failed != "" {
		answer, err := j.ask(ctx, "failed", settings.Failed, j.latest)
		if wrong = string(answer) == "true"; err != nil {
			return false, err
		}
	}
	switch {
	case wrong:
		return false, fault.New(fault.ProviderRejected, "the provider says that the work failed; data has the reason")
	case settings.Done != "":
		answer, err := j.ask(ctx, "done", settings.Done, j.latest)
		return string(answer) == "true", err
	case stage == finished:
		return true, nil
	case stage == running || j.latest.Status == http.StatusAccepted:
		return false, nil
	case said != "":
		j.Warnings = append(j.Warnings, "a reply with "+said+" was taken for the end of the work; if it is not, "+
			"set poll.done in execution_policy")
	}
	return true, nil
}

// ask runs one of the settings' filters over a reply.
func (j *job) ask(ctx context.Context, name, filter string, r *engine.Reply) (json.RawMessage, error) {
	outputs, err := j.RunFilter(ctx, filter, r.Data(), r)
	switch {
	case ctx.Err() != nil:
		return nil, fault.Stopped(ctx)
	case err != nil:
		return nil, badSetting("poll.%s failed: %w", name, err)
	}
	return jq.One(outputs), nil
}

// text is ask for a filter that gives an address, or null.
func (j *job) text(ctx context.Context, name, filter string, r *engine.Reply) (address string, err error) {
	answer, err := j.ask(ctx, name, filter, r)
	if err == nil && json.Unmarshal(answer, &address) != nil {
		err = badSetting("poll.%s must give a URL or a path, as text", name)
	}
	return address, err
}

func badSetting(format string, args ...any) error {
	return fault.Hinted(fault.New(fault.Config, format, args...), "mend `poll` in the tool's execution_policy")
}
