package vault

import (
	"context"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	boxHeaderName = "kept.json"
	boxKeyFile    = "kept.key"
	// A key that could not be found is not looked for again so soon, since a list opens many values.
	searchAgainAfter = 10 * time.Second
)

// boxHeader holds the public key, and says where the private one is.
type boxHeader struct {
	Place
	Public []byte `json:"public"`
}

// Box encrypts with a public key (HPKE: X25519, HKDF-SHA256, AES-256-GCM), so only opening asks the keyring.
//
// Its key is ERRAND_VAULT_KEY where that is set, and otherwise one of its own. Were it the vault's, the
// first write would choose the place of the credentials' key before their owner had.
type Box struct {
	keys *Keys
	// creating lets this process's first writes take turns without polling the lock.
	creating chan struct{}

	opened sync.Map // key id → foundKey
	given  sync.Map // the environment's key → its hpke.PublicKey, which is slow to derive

	latest atomic.Pointer[exchange]
}

type foundKey struct {
	key hpke.PrivateKey
	err error
	at  time.Time
}

// NewBox returns a box that keeps its key as keys would. It reads nothing yet.
func NewBox(keys *Keys) *Box {
	own := *keys
	own.file = boxKeyFile
	return &Box{keys: &own, creating: make(chan struct{}, 1)}
}

// Seal encrypts bytes for Open under the same name. The first use makes the key.
func (b *Box) Seal(ctx context.Context, name string, plain []byte) ([]byte, error) {
	public, err := b.publicKey(ctx)
	if err != nil {
		return nil, err
	}
	x := b.latest.Load()
	if !x.goodFor(public) {
		if x, err = newExchange(public); err != nil {
			return nil, err
		}
		b.latest.Store(x)
		time.AfterFunc(exchangeLasts, func() { b.latest.CompareAndSwap(x, nil) })
	}
	return x.seal(name, plain), nil
}

// Open undoes Seal. Its error says why not, for a person.
func (b *Box) Open(ctx context.Context, name string, sealed []byte) ([]byte, error) {
	if len(sealed) <= 1+keyIDLength {
		return nil, fmt.Errorf("there was no key to encrypt it with; set %s", keyVariable)
	}
	if sealed[0] > sharedExchange {
		return nil, errors.New("it was encrypted by a newer errand")
	}
	keyID := string(sealed[1 : 1+keyIDLength])
	cached, _ := b.opened.Load(keyID)
	found, _ := cached.(foundKey)
	if found.key == nil && time.Since(found.at) > searchAgainAfter {
		found.key, found.err = b.privateKey(ctx, keyID)
		if found.at = time.Now(); ctx.Err() == nil {
			b.opened.Store(keyID, found)
		}
	}
	if found.err != nil {
		return nil, found.err
	}
	plain, err := unseal(found.key, name, sealed)
	if err != nil {
		return nil, fmt.Errorf("it %w", ErrDamaged)
	}
	return plain, nil
}

// Check returns why what is sealed from now on could not be opened, or nil. It makes no key.
func (b *Box) Check(ctx context.Context) error {
	if b.keyIsGiven() {
		return nil
	}
	if h, err := b.header(ctx, boxHeaderName); h == nil || err != nil {
		return err
	}
	public, err := b.publicKey(ctx)
	if err == nil {
		_, err = b.privateKey(ctx, keyIDOf(public))
	}
	return err
}

// keyIsGiven reports whether the key can only be the environment's.
func (b *Box) keyIsGiven() bool {
	return b.keys.shared || strings.TrimSpace(os.Getenv(keyVariable)) != ""
}

// deriveBoxKey cannot fail with lengths that are fixed.
func deriveBoxKey(text string) hpke.PrivateKey {
	seed, _ := hkdf.Key(sha256.New, []byte(text), nil, "errand kept 1", 32)
	secret, _ := ecdh.X25519().NewPrivateKey(seed)
	key, _ := hpke.NewDHKEMPrivateKey(secret)
	return key
}

func (b *Box) publicKey(ctx context.Context) (hpke.PublicKey, error) {
	if b.keyIsGiven() {
		text, _, err := b.keys.create(ctx) // which then stores nothing
		if err != nil {
			return nil, err
		}
		public, known := b.given.Load(text)
		if !known {
			public = deriveBoxKey(text).PublicKey()
			b.given.Store(text, public)
		}
		return public.(hpke.PublicKey), nil
	}
	h, err := b.header(ctx, boxHeaderName)
	if h == nil && err == nil {
		h, err = b.create(ctx)
	}
	if err != nil {
		return nil, err
	}
	return hpke.DHKEM(ecdh.X25519()).NewPublicKey(h.Public)
}

// header returns nil if there is none.
func (b *Box) header(ctx context.Context, name string) (h *boxHeader, err error) {
	text, err := b.keys.folder.Get(ctx, name)
	if text == nil || err != nil {
		return nil, err
	}
	return h, json.Unmarshal(text, &h)
}

// create writes the header after the key, so that nothing is sealed to a key that a kill has lost.
func (b *Box) create(ctx context.Context) (*boxHeader, error) {
	select {
	case b.creating <- struct{}{}:
		defer func() { <-b.creating }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	unlock, err := b.keys.folder.Lock(ctx, boxHeaderName)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if h, err := b.header(ctx, boxHeaderName); h != nil || err != nil {
		return h, err
	}
	key, place, err := b.keys.create(ctx)
	if err != nil {
		return nil, err
	}
	h := &boxHeader{place, deriveBoxKey(key).PublicKey().Bytes()}
	text, _ := json.Marshal(h) // plain data always marshals
	return h, b.keys.folder.Put(ctx, boxHeaderName, text)
}

// privateKey finds the key of a sealed value. The vault's is tried too, since
// a process with no keyring may have been given that one in its environment.
func (b *Box) privateKey(ctx context.Context, keyID string) (hpke.PrivateKey, error) {
	fitting := func(text string) hpke.PrivateKey {
		if key := deriveBoxKey(strings.TrimSpace(text)); keyIDOf(key.PublicKey()) == keyID {
			return key
		}
		return nil
	}
	if key := fitting(os.Getenv(keyVariable)); key != nil {
		return key, nil
	}
	if h, _ := b.header(ctx, boxHeaderName); h != nil && strings.HasPrefix(string(h.Public), keyID) {
		text, err := b.keys.fetch(ctx, h.Place)
		if key := fitting(text); key != nil {
			return key, nil
		} else if err == nil {
			err = errors.New("it has been replaced")
		}
		return nil, fmt.Errorf("its key is in %s, and cannot be read (%w). If the key is lost, delete %s to "+
			"start another",
			b.keys.describe(h.Kind), err, b.keys.folder.path(boxHeaderName))
	}
	if h, _ := b.header(ctx, headerName); h != nil {
		vault := *b.keys
		vault.file = ""
		text, _ := vault.fetch(ctx, h.Place) // it is only a guess
		if key := fitting(text); key != nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("it was encrypted with a key that this process does not have, such as another %s",
		keyVariable)
}
