package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
)

// Keys name what a write transaction decides on. Transactions that have a key in common run one after
// the other, and the rest side by side. A transaction with no keys excludes every other writer.
//
// SQLite has one writer whatever the keys, so only a test on PostgreSQL shows that one is missing.
// docs/locks.md lists them.
type Keys []key

// key is the hash of a name. Two names with one hash only wait for each other.
type key = int64

// Key returns the key of one thing, such as Key("token", id).
func Key(kind string, name ...string) Keys { return Keys(nil).And(kind, name...) }

// And returns the keys with one more.
func (k Keys) And(kind string, name ...string) Keys {
	sum := sha256.Sum256([]byte(kind + "\x00" + strings.Join(name, "\x00")))
	return append(slices.Clip(k), key(binary.BigEndian.Uint64(sum[:])))
}

// With returns the keys of both.
func (k Keys) With(more Keys) Keys { return slices.Concat(k, more) }

// sorted puts the keys in the order in which everybody takes them, so that no two wait for each other.
func (k Keys) sorted() Keys {
	k = slices.Clone(k)
	slices.Sort(k)
	return slices.Compact(k)
}

// keyGates lets one of a process's transactions at a time ask the database for a key. The
// others wait here, where they hold no connection.
type keyGates struct {
	mu    sync.Mutex
	gates map[key]*keyGate
}

type keyGate struct {
	gate
	users int
}

// enter takes sorted keys. With no error, call leave.
func (g *keyGates) enter(ctx context.Context, keys Keys) error {
	for i, k := range keys {
		if err := g.use(k, 1).enter(ctx); err != nil {
			g.use(k, -1)
			g.leave(keys[:i])
			return err
		}
	}
	return nil
}

// tryEnter is enter that does not wait, and reports whether it has the keys.
func (g *keyGates) tryEnter(keys Keys) bool {
	for i, k := range keys {
		select {
		case g.use(k, 1) <- struct{}{}:
		default:
			g.use(k, -1)
			g.leave(keys[:i])
			return false
		}
	}
	return true
}

func (g *keyGates) leave(keys Keys) {
	for _, k := range keys {
		g.use(k, -1).leave()
	}
}

// use counts the users of a key's gate, which lasts for as long as it has any.
func (g *keyGates) use(k key, more int) gate {
	g.mu.Lock()
	defer g.mu.Unlock()
	one := g.gates[k]
	if one == nil {
		one = &keyGate{gate: newGate()}
		g.gates[k] = one
	}
	if one.users += more; one.users == 0 {
		delete(g.gates, k)
	}
	return one.gate
}
