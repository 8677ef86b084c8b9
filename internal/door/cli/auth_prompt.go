package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/term"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/internal/text/screen"
)

// askSecret reads a line without echo. Standard input must be a terminal.
func (a *app) askSecret(ctx context.Context, question string) (redact.Sealed, error) {
	fd := int(a.stdin.(*os.File).Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(a.stderr, "%s: ", screen.Line(question))
	defer fmt.Fprintln(a.stderr)
	type outcome struct {
		text []byte
		err  error
	}
	done := make(chan outcome, 1)
	go func() { // a read cannot be interrupted, so it is left behind
		text, err := term.ReadPassword(fd)
		done <- outcome{text, err}
	}()
	select {
	case o := <-done:
		if o.err != nil {
			return "", fault.New(fault.Validation, "nothing was entered, so nothing was stored")
		}
		offer, err := auth.ParseOfferLeniently(o.text)
		return offer.AccessToken, err
	case <-ctx.Done():
		_ = term.Restore(fd, before) // or the shell would be left without echo
		return "", ctx.Err()
	}
}

// showPrompt tells a person, or a program in one JSON line, where to grant access.
func (a *app) showPrompt(p oauth.Prompt, open bool) {
	if a.json {
		_ = writeJSON(a.stderr, p) // the flow times out if no one can be told
		return
	}
	fmt.Fprintf(a.stderr, "To grant access, visit:\n\n  %s\n\n", screen.Line(p.URL))
	if p.UserCode != "" {
		fmt.Fprintf(a.stderr, "The code is %s\n", screen.Line(p.UserCode))
	}
	if open && isTerminal(a.stderr) {
		openPage(p.URL)
	}
}

// openPage tries the user's browser. The address has been printed, so a failure does no harm.
func openPage(address string) {
	opener := []string{"xdg-open"}
	switch {
	case os.Getenv("BROWSER") != "":
		opener = []string{os.Getenv("BROWSER")}
	case runtime.GOOS == "darwin":
		opener = []string{"open"}
	case runtime.GOOS == "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	cmd := exec.Command(opener[0], append(opener[1:], address)...)
	cmd.Env = tool.ChildEnviron()
	if cmd.Start() == nil {
		go func() { _ = cmd.Wait() }()
	}
}
