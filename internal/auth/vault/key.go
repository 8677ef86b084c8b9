package vault

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/errand/errand/internal/fault"
)

// The places for a key.
const (
	InKeyring     = "keyring"
	InFile        = "file"
	InEnvironment = "environment"
)

const (
	keyVariable = "ERRAND_VAULT_KEY"
	keyFile     = "vault.key"
	service     = "errand"
	// No password hash slows a guess, since every call would pay for it.
	shortestKey = 32
	// A keyring that does not take the key soon is passed over. One that holds
	// it gets longer, since it may be asking the user to unlock it.
	storeTimeout = 3 * time.Second
	fetchTimeout = 20 * time.Second
)

// Place says where a vault's key is. It is chosen once, so that a machine with
// no keyring never looks for one again.
type Place struct {
	Kind string `json:"key"`
	// Entry names it in the keyring, which several homes may share.
	Entry string `json:"entry,omitempty"`
}

// Keys makes and finds the key of a vault.
type Keys struct {
	folder Folder
	// file is the key's file in the folder, if that is not the vault's.
	file string
	// shared is set for a team's vault.
	shared bool
	// The keyring's functions.
	present func() bool
	get     func(service, entry string) (string, error)
	set     func(service, entry, key string) error
}

// KeysIn returns the keys of this user, with folder for the key that has no better place.
func KeysIn(folder Folder) *Keys {
	return &Keys{folder: folder, present: hasKeyring, get: keyring.Get, set: keyring.Set}
}

// hasKeyring makes no connection. Without a session bus the library would start one.
func hasKeyring() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return true
	}
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" && address != "autolaunch:" {
		return true
	}
	_, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
	return err == nil
}

func (k *Keys) create(ctx context.Context) (string, Place, error) {
	if key := strings.TrimSpace(os.Getenv(keyVariable)); key != "" {
		if len(key) < shortestKey {
			return "", Place{}, fault.Hinted(fault.New(fault.Config, "%s must be at least %d random characters",
				keyVariable, shortestKey),
				"make one with `openssl rand -base64 32`")
		}
		return key, Place{Kind: InEnvironment}, nil
	}
	if k.shared {
		return "", Place{}, fault.Hinted(fault.New(fault.Config, "a team's credentials need their key in %s",
			keyVariable),
			"make one with `openssl rand -base64 32`, and give every replica the same")
	}
	// A key that is there may be all that opens records whose header was lost.
	old, err := k.folder.Get(ctx, k.fileName())
	if key := strings.TrimSpace(string(old)); len(key) >= shortestKey || err != nil {
		return key, Place{Kind: InFile}, err
	}
	key := rand.Text() + rand.Text()
	if os.Getenv("ERRAND_KEYRING") != "off" && k.present() {
		entry := "vault-" + rand.Text()
		save := func() (string, error) { return "", k.set(service, entry, key) }
		if _, err := withTimeout(ctx, storeTimeout, save); err == nil {
			return key, Place{InKeyring, entry}, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", Place{}, err
	}
	return key, Place{Kind: InFile}, k.folder.Put(ctx, k.fileName(), []byte(key+"\n"))
}

// find returns the key, and the kind of place that it came from.
func (k *Keys) find(ctx context.Context, p Place) (key, from string, err error) {
	if key := strings.TrimSpace(os.Getenv(keyVariable)); key != "" {
		return key, InEnvironment, nil
	}
	fix := "set it"
	switch p.Kind {
	case InKeyring:
		fix = "unlock the keyring, or give this process the key in " + keyVariable
	case InFile:
		fix = "restore that file"
	}
	switch key, err = k.fetch(ctx, p); {
	case err == nil:
		return strings.TrimSpace(key), p.Kind, nil
	case ctx.Err() != nil:
		return "", "", ctx.Err()
	}
	return "", "", fault.Hinted(fault.New(fault.Auth,
		"the credential store is locked: its key is in %s, and cannot be read: %w", k.describe(p.Kind), err),
		"%s. If the key is lost, %s", fix, k.startAgain())
}

// fetch reads a key from the keyring or its file.
func (k *Keys) fetch(ctx context.Context, p Place) (string, error) {
	switch {
	case p.Kind == InFile:
		text, err := os.ReadFile(k.folder.path(k.fileName()))
		return string(text), err
	case p.Kind != InKeyring:
		return "", errors.New("it is not set")
	case !k.present():
		return "", errors.New("this session has no keyring")
	}
	return withTimeout(ctx, fetchTimeout, func() (string, error) { return k.get(service, p.Entry) })
}

func (k *Keys) fileName() string { return cmp.Or(k.file, keyFile) }

func (k *Keys) wrong(from string, p Place) error {
	fix := "put the right key there"
	if from != p.Kind {
		fix = "unset it, since the store's key is in " + k.describe(p.Kind)
	}
	return fault.Hinted(fault.New(fault.Auth, "the key in %s is not the credential store's", k.describe(from)),
		"%s. If the key is lost, %s", fix, k.startAgain())
}

func (k *Keys) describe(kind string) string {
	switch kind {
	case InKeyring:
		return "the OS keyring"
	case InFile:
		return k.folder.path(k.fileName())
	}
	return keyVariable
}

func (k *Keys) startAgain() string {
	if k.shared {
		return "empty the table vault and run `errand auth connect` again"
	}
	return fmt.Sprintf("delete %s and run `errand auth connect` again", k.folder)
}

// withTimeout leaves fn behind if it is slow, since the keyring takes no context.
func withTimeout(ctx context.Context, timeout time.Duration, fn func() (string, error)) (string, error) {
	type outcome struct {
		text string
		err  error
	}
	done := make(chan outcome, 1)
	go func() {
		text, err := fn()
		done <- outcome{text, err}
	}()
	select {
	case o := <-done:
		return o.text, o.err
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(timeout):
		return "", fmt.Errorf("it gave no answer in %d s", timeout/time.Second)
	}
}
