package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/screen"
)

// shownCalls is how many unsettled calls get a finding each.
const shownCalls = 10

func (e *exam) vault(ctx context.Context) {
	const fix = "see `errand auth status --all`"
	place, err := e.resolver.KeyPlace(ctx)
	var stored []*auth.Status
	if err == nil {
		stored, err = e.resolver.Stored(ctx)
	}
	if err != nil {
		e.fault(Fail, err, fix)
		return
	}
	for _, s := range stored {
		// The credentials check has judged those that this project's own calls use.
		same := func(f Finding) bool { return f.Message == s.Problem && f.Fix == s.Fix }
		if !s.Ready && !slices.ContainsFunc(e.findings, same) {
			e.add(Warn, s.Problem, s.Fix)
		}
	}
	// A write needs only the public key, so nothing else tells of a lost one until a request is wanted.
	_, keys := vault.For(e.db, e.Home)
	if err := vault.NewBox(keys).Check(ctx); err != nil {
		e.add(Warn, "no kept request or approval can be shown, since "+err.Error(),
			"bring the key back, or start another; calls and holds work without it")
	}
	if place == "" {
		e.okUnlessFound("no credential is stored")
	}
	e.okUnlessFound("every stored credential opens (%d), with the key from the %s", len(stored), place)
}

func (e *exam) modes(context.Context) {
	if runtime.GOOS == "windows" {
		e.ok("not checked, since Windows has access lists and no modes")
		return
	}
	private := func(status, path string) {
		info, err := os.Stat(path)
		if err != nil || info.Mode().Perm()&0o077 == 0 || status == Warn && info.IsDir() {
			return
		}
		e.add(status, fmt.Sprintf("other users have access to %s (mode %04o)", path, info.Mode().Perm()),
			"run `chmod go-rwx "+screen.ShellQuote(path)+"`")
	}
	folder := string(vault.FolderIn(e.Home))
	private(Fail, e.Home)
	private(Fail, folder)
	files, _ := os.ReadDir(folder) // the vault check reports one that cannot be read
	for _, f := range files {
		private(Fail, filepath.Join(folder, f.Name()))
	}
	if e.project != nil {
		private(Warn, filepath.Join(e.project.Root, ".env"))
	}
	e.okUnlessFound("%s is private", e.Home)
}

// disk warns of a home on a network file system. remote is networkFileSystem, but in a test.
func (e *exam) disk(remote func(dir string) string) {
	dir := e.Home
	for _, err := os.Stat(dir); err != nil && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	if kind := remote(dir); kind != "" {
		e.add(Warn, fmt.Sprintf("%s is on a network file system (%s), where SQLite's log and locks do not work: "+
			"the store can be damaged, and a write repeated", e.Home, kind),
			"move it to a local disk, and set ERRAND_HOME to that. Machines can share a store through errand-server")
	}
}

func (e *exam) store(ctx context.Context) {
	if !e.db.Shared() {
		e.disk(networkFileSystem)
	}
	if _, err := os.Stat(e.db.Path()); errors.Is(err, fs.ErrNotExist) && !e.db.Shared() {
		e.ok("no call has been recorded yet")
		return
	}
	verdict := "ok"
	// A write transaction, since a store that can only be read stops every POST.
	err := e.db.Write(ctx, store.Key("doctor"), func(*store.Tx) error { return nil })
	if err == nil && !e.db.Shared() {
		err = e.db.Read(ctx, func(tx *store.Tx) error {
			_, err := tx.Get([]any{&verdict}, "PRAGMA quick_check(1)")
			return err
		})
	}
	const fix = "settle any writes in doubt with their providers, then move the file and its -wal and -shm aside; " +
		"errand starts a new one"
	switch {
	case err != nil:
		e.fault(Fail, err, fix)
	case verdict != "ok":
		e.add(Fail, fmt.Sprintf("the store %s is damaged: %s", e.db.Path(), verdict), fix)
	default:
		e.stored = true
		e.ok("%s is sound", e.db.Path())
	}
}

func (e *exam) calls(ctx context.Context) {
	filter := journal.Filter{Outcome: fault.Unknown, Pending: true}
	if e.project != nil {
		filter.Project = e.db.Project(e.project.Root)
	}
	calls, err := journal.New(e.db).List(ctx, filter, shownCalls+1)
	if err != nil {
		e.fault(Fail, err, "see `errand calls list`")
	}
	for _, c := range calls[:min(len(calls), shownCalls)] {
		e.add(Warn, fmt.Sprintf("%s (%s, %s) may or may not have taken effect", c.ID, c.Tool, c.StartedAt),
			journal.WaysOut(c.ID))
	}
	if len(calls) > shownCalls {
		e.add(Warn, "more calls are unsettled", "see `errand calls list`")
	}
	e.okUnlessFound("no write is unsettled")
}
