package events

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
)

const (
	postTimeout  = 15 * time.Second
	secretPrefix = "whsec_"
	shortestKey  = 16
)

// Receiver is where a project's events go.
type Receiver struct {
	url  string
	keys [][]byte
}

// NewReceiver takes a URL that is fit to hold a secret, and one or more signing secrets, which spaces separate.
func NewReceiver(address *url.URL, secrets string) (*Receiver, error) {
	r := &Receiver{url: address.String()}
	for secret := range strings.FieldsSeq(secrets) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
		if err != nil || len(key) < shortestKey {
			e := fault.New(fault.Config, "a signing secret is %s and the base64 of at least %d bytes",
				secretPrefix, shortestKey)
			return nil, fault.Hinted(e, "make one with: echo %s$(openssl rand -base64 32)", secretPrefix)
		}
		r.keys = append(r.keys, key)
	}
	return r, nil
}

// Fingerprint differs between receivers, and tells nothing of the URL or the secrets.
func (r *Receiver) Fingerprint() string { return r.sign("fingerprint " + r.url) }

// post makes one attempt, and follows no redirect. Its error holds no part of the URL or of the reply.
func (r *Receiver) post(ctx context.Context, transport http.RoundTripper, id, body string) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewBufferString(body))
	if err != nil {
		return errors.New("its URL cannot be used")
	}
	if user := req.URL.User; user != nil { // only an http.Client would do this
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "errand")
	req.Header.Set("Webhook-Id", id)
	req.Header.Set("Webhook-Timestamp", now)
	req.Header.Set("Webhook-Signature", r.sign(id+"."+now+"."+body))
	resp, err := transport.RoundTrip(req)
	if err != nil && ctx.Err() != nil {
		return errors.New("it did not answer in time")
	} else if err != nil {
		return errors.New("it could not be reached")
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // so that the connection is used again
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return nil
}

func (r *Receiver) sign(content string) string {
	signatures := make([]string, len(r.keys))
	for i, key := range r.keys {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(content))
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return strings.Join(signatures, " ")
}
