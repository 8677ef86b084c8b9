package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

// Keys name what a write transaction decides on. Transactions that have a key in common run one after
// the other, and the rest side by side. A transaction with no keys excludes every other writer.
//
// SQLite has one writer whatever the keys, so only a test on PostgreSQL shows that one is missing.
type Keys []key

type key struct {
	// hash stands for the name. Two names with one hash only wait for each other.
	hash int64
}

// Key returns the key of one thing, such as Key("token", id).
func Key(kind string, name ...string) Keys { return Keys(nil).And(kind, name...) }

// And returns the keys with one more.
func (k Keys) And(kind string, name ...string) Keys {
	sum := sha256.Sum256([]byte(kind + "\x00" + strings.Join(name, "\x00")))
	return append(slices.Clip(k), key{hash: int64(binary.BigEndian.Uint64(sum[:]))})
}

// With returns the keys of both.
func (k Keys) With(more Keys) Keys { return slices.Concat(k, more) }

// sorted puts the keys in the order in which everybody takes them, so that no two wait for each other.
func (k Keys) sorted() Keys {
	all := slices.Clone(k)
	slices.SortFunc(all, func(a, b key) int { return cmp.Compare(a.hash, b.hash) })
	return slices.Compact(all)
}
