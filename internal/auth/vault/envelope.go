package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hpke"
	"slices"
	"time"
)

// A value that a Box has sealed is its format, the id of its public key, HPKE's encapsulated key, and the ciphertext.
const (
	// ownExchange is HPKE's single-shot seal, with the name as its info. It is only read.
	ownExchange = 1
	// sharedExchange is AES-256-GCM with a random nonce, under the key that HPKE exports for the name.
	sharedExchange = 2

	keyIDLength        = 8
	encapsulatedLength = 32
	exchangeInfo       = "errand kept 2"
	// An exchange can open what was sealed under it, so a process does not hold one for long.
	exchangeLasts = time.Minute
)

// exchange is one HPKE key exchange. Values share it, since it costs far more than their encryption does.
type exchange struct {
	keyID        string
	encapsulated []byte
	sender       *hpke.Sender
}

func keyIDOf(public hpke.PublicKey) string { return string(public.Bytes()[:keyIDLength]) }

func newExchange(public hpke.PublicKey) (*exchange, error) {
	encapsulated, sender, err := hpke.NewSender(public, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(exchangeInfo))
	return &exchange{keyIDOf(public), encapsulated, sender}, err
}

func (x *exchange) goodFor(public hpke.PublicKey) bool {
	return x != nil && x.keyID == keyIDOf(public)
}

func (x *exchange) seal(name string, plain []byte) []byte {
	head := slices.Concat([]byte{sharedExchange}, []byte(x.keyID), x.encapsulated)
	return cipherFor(name, x.sender.Export).Seal(head, nil, plain, nil)
}

// cipherFor cannot fail with lengths that are fixed.
func cipherFor(name string, export func(context string, length int) ([]byte, error)) cipher.AEAD {
	key, _ := export(name, 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// unseal takes a value that is longer than its format and its key's id.
func unseal(key hpke.PrivateKey, name string, sealed []byte) ([]byte, error) {
	body := sealed[1+keyIDLength:]
	switch {
	case sealed[0] == ownExchange:
		return hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(name), body)
	case sealed[0] != sharedExchange || len(body) < encapsulatedLength:
		return nil, ErrDamaged
	}
	encapsulated, body := body[:encapsulatedLength], body[encapsulatedLength:]
	recipient, err := hpke.NewRecipient(encapsulated, key, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(exchangeInfo))
	if err != nil {
		return nil, err
	}
	return cipherFor(name, recipient.Export).Open(nil, nil, body, nil)
}
