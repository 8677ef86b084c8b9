package approval

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/retry"
)

// The caller of a held call waits for its webhook, so not for long.
const webhookTimeout = 20 * time.Second

// Webhook tells a chat channel of a new approval, in Slack's incoming format.
type Webhook struct {
	// Env names the variable that holds the URL, which is a secret.
	Env string
	// Console is the address that the link starts with.
	Console   string
	Transport http.RoundTripper
	Retries   retry.Config
}

// link returns the console's page for an approval.
func (w Webhook) link(id string) string {
	return strings.TrimRight(w.Console, "/") + "/#/approvals/" + id
}

// Send posts the message. Its error holds no part of the URL.
func (w Webhook) Send(ctx context.Context, a *Approval) error {
	if tool.Reserved(w.Env) {
		return fmt.Errorf("webhook_env names %s, which is errand's own secret", w.Env)
	}
	address := strings.TrimSpace(os.Getenv(w.Env))
	if address == "" {
		return fmt.Errorf("%s is not set", w.Env)
	}
	body, _ := json.Marshal(map[string]string{"text": w.text(a)}) // strings always marshal
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || !private(req.URL) {
		return fmt.Errorf("%s does not hold an https URL", w.Env)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "errand")
	// A second message does less harm than none. No redirect is followed.
	t := &retry.Transport{
		Base: w.Transport, Config: w.Retries, Repeatable: true, RetryOn: []int{429, 500, 502, 503, 504},
		AttemptTimeout: webhookTimeout / 4, TotalTimeout: webhookTimeout,
	}
	resp, err := t.RoundTrip(req)
	if ours, ok := errors.AsType[*fault.Error](err); ok && ours.Category == fault.Config {
		return ours
	} else if err != nil {
		return errors.New("it could not be reached") // the cause names the host
	}
	resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return nil
}

// private reports whether a secret in u stays unread on its way.
func private(u *url.URL) bool {
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && local)
}

// text leaves the arguments out: a channel has more readers than the console.
func (w Webhook) text(a *Approval) string {
	plain := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace
	who := ""
	if a.Tenant != "" {
		who = " for `" + plain(a.Tenant) + "`"
	}
	return fmt.Sprintf("A call to `%s`%s needs approval: %s\n<%s|Review the request>, or run `errand approvals show %s`",
		plain(a.Tool), who, plain(a.Message), plain(w.link(a.ID)), a.ID)
}
