package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
)

const (
	fileName = "auth.json"
	format   = 1
)

// record is a session. It holds the provider's addresses as they were at
// login, so that a server cannot later send the refresh token elsewhere.
type record struct {
	Client    oauth.Client `json:"client"`
	RevokeURL string       `json:"revoke_url,omitempty"`
	// Token has the ID token as its Access.
	Token oauth.Token `json:"token"`
	// Doubt means that the refresh token may have been spent, and Dead that it is of no more use.
	Doubt bool `json:"doubt,omitempty"`
	Dead  bool `json:"dead,omitempty"`
	// Failure is why the last renewal failed.
	Failure *fault.Error `json:"failure,omitempty"`
	Failed  time.Time    `json:"failed,omitzero"`
}

// sessions is a vault whose records are named by origin. The name is sealed
// with the record, so an edit of the file cannot give a session to another server.
type sessions struct {
	*vault.Vault[record]
}

func sessionsIn(dir string) sessions {
	folder := vault.FolderIn(dir)
	return sessions{vault.New[record](file{folder, filepath.Join(dir, fileName)}, vault.KeysIn(folder))}
}

// read returns a copy of a server's session, or nil.
func (s sessions) read(ctx context.Context, server Server) (*record, error) {
	stored, err := s.Get(ctx, server.Origin)
	if errors.Is(err, vault.ErrDamaged) {
		e := fault.New(fault.Auth, "the session for %s in %s is damaged, or was sealed with another key", server.Origin,
			fileName)
		return nil, fault.Hinted(e, signIn)
	}
	if stored == nil {
		return nil, err
	}
	return new(*stored), nil
}

// write keeps what the provider has handed over, even for a caller that was interrupted.
func (s sessions) write(ctx context.Context, server Server, r *record) error {
	return s.Put(context.WithoutCancel(ctx), server.Origin, r)
}

// file is a vault.Storage that keeps the sessions in auth.json, and shares all
// else, and so the key, with the credentials.
type file struct {
	vault.Folder
	path string
}

type contents struct {
	Format   int               `json:"format"`
	Sessions map[string][]byte `json:"sessions"`
}

func isOrigin(name string) bool { return strings.Contains(name, "://") }

func (f file) load() (contents, error) {
	c := contents{Format: format}
	text, err := os.ReadFile(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return c, err
	case json.Unmarshal(text, &c) != nil:
		return c, fault.Hinted(fault.New(fault.Auth, "%s is damaged", f.path), "delete it, and "+signIn)
	case c.Format > format:
		e := fault.New(fault.Config, "%s has format %d, and this errand reads format %d", f.path, c.Format, format)
		return c, fault.Hinted(e, "upgrade errand")
	}
	if c.Sessions == nil {
		c.Sessions = map[string][]byte{}
	}
	return c, nil
}

func (f file) Get(ctx context.Context, name string) ([]byte, error) {
	if !isOrigin(name) {
		return f.Folder.Get(ctx, name)
	}
	c, err := f.load()
	return c.Sessions[name], err
}

func (f file) Put(ctx context.Context, name string, data []byte) error {
	if !isOrigin(name) {
		return f.Folder.Put(ctx, name, data)
	}
	unlock, err := f.Folder.Lock(ctx, fileName) // the caller's lock covers only its own server
	if err != nil {
		return err
	}
	defer unlock()
	c, err := f.load()
	if err != nil {
		return err
	}
	if c.Sessions[name] = data; data == nil {
		delete(c.Sessions, name)
	}
	if len(c.Sessions) == 0 {
		return os.RemoveAll(f.path)
	}
	text, _ := json.MarshalIndent(c, "", "  ") // plain data always marshals
	return home.WriteFile(f.path, bytes.NewReader(append(text, '\n')), 0o600)
}

func (f file) Lock(ctx context.Context, name string) (func(), error) {
	if isOrigin(name) {
		name = vault.Name("session", name)
	}
	return f.Folder.Lock(ctx, name)
}
