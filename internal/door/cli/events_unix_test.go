//go:build unix

package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

func TestCommandsLeaveOneSenderThatHoldsNothingOfTheirs(t *testing.T) {
	t.Parallel()
	var taken atomic.Int32
	posts, answer := make(chan string, 100), make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		taken.Add(1)
		posts <- r.Header.Get("Webhook-Id")
		select {
		case <-answer:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(receiver.Close)
	r := rig.New(t, `{}`)
	r.SetRules(`{"id":"ask","target":["shop.*"],"action":{"type":"REQUIRES_APPROVAL"}}`)
	if err := r.Project.Edit(t.Context(), func(e *project.Edit) error {
		tooling, err := e.Tooling()
		tooling.Set("events", doc.Of("url_env", "TOLD_URL", "secret_env", "TOLD_SECRET"))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	home, err := os.MkdirTemp("", "sender") // the sender may still be writing in it at the end
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	hold := func(item string) {
		ours, theirs, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer ours.Close()
		cmd := exec.CommandContext(t.Context(), "errand", "exec", "shop.orders.create", "-i", "item="+item)
		cmd.Dir, cmd.ExtraFiles = r.Project.Root, []*os.File{nil, nil, theirs}
		cmd.Env = append(os.Environ(), "ERRAND_HOME="+home, "ERRAND_KEYRING=off", "ERRAND_DATABASE_URL=",
			"TOLD_URL="+receiver.URL, "TOLD_SECRET=whsec_"+strings.Repeat("AAAA", 8), "GORACE=atexit_sleep_ms=0")
		out, _ := cmd.CombinedOutput()
		rig.Says(t, string(out), "approval_required")
		_, _ = theirs.Close(), ours.SetReadDeadline(time.Now().Add(30*time.Second))
		if _, err := io.ReadAll(ours); err != nil {
			t.Fatalf("the caller's pipe is still open: %v", err)
		}
	}
	began := time.Now()
	hold("tea")
	heard := map[string]bool{<-posts: true}
	hold("jam")
	hold("ham")
	if n := taken.Load(); n > 1 && time.Since(began) < 15*time.Second { // after that, the first post is given up
		t.Errorf("%d posts were made while the first was not answered", n)
	}
	close(answer)
	for len(heard) < 3 {
		heard[<-posts] = true
	}
}
