// Package longresult keeps what is too long to hand over at once: a result under a
// handle, for its caller to read in parts, and the long reply of a call in the journal.
package longresult

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"github.com/errand/errand/internal/store"
)

const (
	// Results stay this long after they were last read, and the least recently read go when they pass this size:
	// all together in memory, and each owner's in the store.
	life     = time.Hour
	maxBytes = 128 << 20

	handlePrefix = "res_"
)

// Owner is the only caller who can read a result.
type Owner struct{ Tenant, Name string }

// Result is what a handle stands for.
type Result struct {
	Data json.RawMessage
	// More means that Data is one page of a list that goes on.
	More bool
}

// Sealer encrypts what is stored.
type Sealer interface {
	Seal(ctx context.Context, name string, plain []byte) ([]byte, error)
	Open(ctx context.Context, name string, sealed []byte) ([]byte, error)
}

// Cache keeps one project's results. It is safe for concurrent use.
type Cache struct {
	memory memory
	stored *stored // may be nil
}

// InMemory returns a cache for one process.
func InMemory() *Cache { return &Cache{} }

// InStore returns a cache that every process with the store and its key can read.
func InStore(db *store.DB, sealer Sealer, project string) *Cache {
	return &Cache{stored: &stored{db: db, sealer: sealer, project: project}}
}

// Put returns the result's handle. It may be a write's only result, so if the store fails this process keeps it.
func (c *Cache) Put(ctx context.Context, owner Owner, r Result) (handle string) {
	handle = handlePrefix + strings.ToLower(rand.Text()[:16])
	if c.stored == nil || c.stored.putResult(ctx, owner, handle, r) != nil {
		c.memory.put(owner, handle, r)
	}
	return handle
}

// Get returns nil for a result that is gone, or is another's.
func (c *Cache) Get(ctx context.Context, owner Owner, handle string) (*Result, error) {
	if r := c.memory.get(owner, handle); r != nil || c.stored == nil || !isHandle(handle) {
		return r, nil
	}
	return c.stored.getResult(ctx, owner, handle)
}

// isHandle keeps a reply's id, and any text that a database would refuse, out of a query.
func isHandle(text string) bool {
	random, ok := strings.CutPrefix(text, handlePrefix)
	return ok && strings.Trim(random, "abcdefghijklmnopqrstuvwxyz234567") == ""
}
