// Package vault keeps records encrypted: each on its own, with AES-256-GCM.
//
// A record's name is authenticated with it, so one tenant's file cannot be put
// in another's place. The cipher is symmetric because whoever writes a record
// also reads it, and so that any random text can be the key.
package vault

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/errand/errand/internal/fault"
)

const (
	// format is the version of the header, and the first byte of each record.
	format     = 1
	headerName = "vault.json"
	suffix     = ".sealed"
	// A server with more tenants than this decrypts some of them again.
	maxCached = 16384
)

// ErrDamaged is in the chain of the error for a record that the right key cannot open.
var ErrDamaged = errors.New("is damaged")

// header says where the key is, and how to know it.
type header struct {
	Format int `json:"format"`
	Place
	Check string `json:"check"`
}

// Vault holds records of the type T, as JSON. It is safe for concurrent use.
type Vault[T any] struct {
	storage Storage
	keys    *Keys

	// busy guards header and aead. It is a channel since the keyring can be slow, and a waiter may give up.
	busy   chan struct{}
	header []byte
	aead   cipher.AEAD

	mu    sync.Mutex
	cache map[string]opened[T]
}

type opened[T any] struct {
	sealed []byte
	value  *T
}

// New returns a vault. It reads nothing yet.
func New[T any](storage Storage, keys *Keys) *Vault[T] {
	return &Vault[T]{storage: storage, keys: keys, busy: make(chan struct{}, 1), cache: map[string]opened[T]{}}
}

// Name returns the name of the record that these parts identify. It is safe as
// a file name, whatever they hold.
func Name(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16]) + suffix
}

// Names lists the records.
func (v *Vault[T]) Names(ctx context.Context) ([]string, error) {
	names, err := v.storage.Names(ctx, suffix)
	return names, Unusable(err)
}

// Each calls fn for every record that is not damaged, in no order.
func (v *Vault[T]) Each(ctx context.Context, fn func(*T)) error {
	all, err := v.storage.All(ctx, suffix)
	if err != nil || len(all) == 0 {
		return Unusable(err)
	}
	aead, err := v.cipher(ctx, false)
	for name, sealed := range all {
		if value := decode[T](aead, name, sealed); value != nil {
			fn(value)
		}
	}
	return err
}

// decode returns nil for a record that aead cannot open.
func decode[T any](aead cipher.AEAD, name string, sealed []byte) *T {
	if body, ok := bytes.CutPrefix(sealed, []byte{format}); ok && aead != nil {
		value := new(T)
		if plain, err := aead.Open(nil, nil, body, []byte(name)); err == nil && json.Unmarshal(plain, value) == nil {
			return value
		}
	}
	return nil
}

// Lock keeps other writers from a record. Hold it round Put and Remove.
func (v *Vault[T]) Lock(ctx context.Context, name string) (unlock func(), err error) {
	unlock, err = v.storage.Lock(ctx, name)
	return unlock, Unusable(err)
}

// Get returns a record as it is now, or nil. It must not be changed. The key
// is not looked for unless there is a record, nor used unless that has changed.
func (v *Vault[T]) Get(ctx context.Context, name string) (*T, error) {
	sealed, err := v.storage.Get(ctx, name)
	v.mu.Lock()
	known := v.cache[name]
	same := sealed != nil && known.value != nil && bytes.Equal(known.sealed, sealed)
	if !same {
		delete(v.cache, name)
	}
	v.mu.Unlock()
	switch {
	case err != nil || sealed == nil:
		return nil, Unusable(err)
	case same:
		return known.value, nil
	}
	value, err := v.open(ctx, name, sealed)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.cache) >= maxCached {
		clear(v.cache)
	}
	v.cache[name] = opened[T]{sealed, value}
	return value, nil
}

func (v *Vault[T]) open(ctx context.Context, name string, sealed []byte) (*T, error) {
	aead, err := v.cipher(ctx, false)
	if err != nil {
		return nil, err
	}
	if value := decode[T](aead, name, sealed); value != nil {
		return value, nil
	}
	return nil, fault.Hinted(fault.New(fault.Auth, "the stored credential %s %w", name, ErrDamaged),
		"connect it again with `errand auth connect`, or delete that file from %s", v.keys.folder)
}

// Put stores a record. The first one makes the key.
func (v *Vault[T]) Put(ctx context.Context, name string, value *T) error {
	aead, err := v.cipher(ctx, true)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Unusable(v.storage.Put(ctx, name, aead.Seal([]byte{format}, nil, plain, []byte(name))))
}

// Remove deletes a record, which needs no key, and reports whether there was one.
func (v *Vault[T]) Remove(ctx context.Context, name string) (bool, error) {
	sealed, err := v.storage.Get(ctx, name)
	if err == nil {
		err = v.storage.Put(ctx, name, nil)
	}
	return sealed != nil, Unusable(err)
}

// Unlock gets the key, and says where it was. If there is none yet it makes one
// when create is set, and otherwise returns "".
func (v *Vault[T]) Unlock(ctx context.Context, create bool) (where string, err error) {
	if aead, err := v.cipher(ctx, create); aead == nil {
		return "", err
	}
	text, err := v.storage.Get(ctx, headerName)
	if err != nil {
		return "", Unusable(err)
	}
	h, err := v.parse(text)
	return h.Kind, err
}

// cipher returns nil if there is no vault yet and create is not set.
func (v *Vault[T]) cipher(ctx context.Context, create bool) (cipher.AEAD, error) {
	select {
	case v.busy <- struct{}{}:
		defer func() { <-v.busy }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	text, err := v.storage.Get(ctx, headerName)
	if err == nil && text == nil && create {
		text, err = v.create(ctx)
	}
	if err != nil || text == nil {
		return nil, Unusable(err)
	}
	if bytes.Equal(text, v.header) {
		return v.aead, nil
	}
	h, err := v.parse(text)
	if err != nil {
		return nil, err
	}
	key, from, err := v.keys.find(ctx, h.Place)
	if err != nil {
		return nil, err
	}
	aead, check := derive(key)
	if check != h.Check {
		return nil, v.keys.wrong(from, h.Place)
	}
	v.header, v.aead = text, aead
	return aead, nil
}

func (v *Vault[T]) parse(text []byte) (h header, err error) {
	if err := json.Unmarshal(text, &h); err != nil || h.Format < 1 {
		return h, fault.Hinted(fault.New(fault.Config, "%s of the credential store cannot be read", headerName),
			"restore it, or %s", v.keys.startAgain())
	}
	if h.Format > format {
		return h, fault.Hinted(fault.New(fault.Config,
			"the credential store has format %d, and this errand reads format %d", h.Format, format), "upgrade errand")
	}
	return h, nil
}

// create writes the header after the key, so that a kill between the two leaves no vault.
func (v *Vault[T]) create(ctx context.Context) ([]byte, error) {
	unlock, err := v.storage.Lock(ctx, headerName)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if text, err := v.storage.Get(ctx, headerName); text != nil || err != nil {
		return text, err
	}
	key, place, err := v.keys.create(ctx)
	if err != nil {
		return nil, err
	}
	aead, check := derive(key)
	text, _ := json.Marshal(header{format, place, check}) // plain data always marshals
	v.header, v.aead = text, aead
	return text, v.storage.Put(ctx, headerName, text)
}

// derive makes the cipher and the header's check from a key's text. None of
// these calls can fail with lengths that are fixed.
func derive(key string) (aead cipher.AEAD, check string) {
	material, _ := hkdf.Key(sha256.New, []byte(key), nil, "errand vault 1", 48)
	block, _ := aes.NewCipher(material[:32])
	aead, _ = cipher.NewGCMWithRandomNonce(block)
	return aead, hex.EncodeToString(material[32:])
}

// Unusable words a failure of the Storage. Nil, and errors that are already worded, pass.
func Unusable(err error) error {
	if _, ours := errors.AsType[*fault.Error](err); err == nil || ours || errors.Is(err, context.Canceled) ||
		errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.Hinted(fault.New(fault.Config, "the credential store cannot be used: %w", err),
		"check the owner, the modes and the free space of ERRAND_HOME")
}
