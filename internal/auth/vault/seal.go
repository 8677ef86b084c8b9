package vault

import (
	"bytes"
	"context"
	"fmt"
)

// Seal encrypts bytes that are kept elsewhere, for Open under the same name. The first use makes the key.
func (v *Vault[T]) Seal(ctx context.Context, name string, plain []byte) ([]byte, error) {
	aead, err := v.cipher(ctx, true)
	if err != nil {
		return nil, err
	}
	return aead.Seal([]byte{format}, nil, plain, []byte(name)), nil
}

// Open undoes Seal.
func (v *Vault[T]) Open(ctx context.Context, name string, sealed []byte) ([]byte, error) {
	aead, err := v.cipher(ctx, false)
	if err != nil {
		return nil, err
	}
	if body, ok := bytes.CutPrefix(sealed, []byte{format}); ok && aead != nil {
		if plain, err := aead.Open(nil, nil, body, []byte(name)); err == nil {
			return plain, nil
		}
	}
	return nil, fmt.Errorf("%s %w, or was encrypted with a key that the credential store no longer has",
		name, ErrDamaged)
}
