package longresult

import (
	"slices"
	"sync"
	"time"
)

// memory keeps results in this process.
type memory struct {
	mu   sync.Mutex
	kept []*entry // the latest used is last
}

type entry struct {
	Result
	owner  Owner
	handle string
	expiry *time.Timer
}

func (m *memory) put(owner Owner, handle string, r Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.makeRoom(len(r.Data))
	e := &entry{Result: r, owner: owner, handle: handle}
	e.expiry = time.AfterFunc(life, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.remove(e)
	})
	m.kept = append(m.kept, e)
}

// makeRoom takes from the owner who has the most, so that one cannot push out the others' results.
func (m *memory) makeRoom(size int) {
	held := map[Owner]int{}
	for _, e := range m.kept {
		size += len(e.Data)
		held[e.owner] += len(e.Data)
	}
	for size > maxBytes && len(m.kept) > 0 {
		oldest := slices.MaxFunc(m.kept, func(a, b *entry) int { return held[a.owner] - held[b.owner] })
		size -= len(oldest.Data)
		held[oldest.owner] -= len(oldest.Data)
		m.remove(oldest)
	}
}

func (m *memory) get(owner Owner, handle string) *Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.kept, func(e *entry) bool { return e.handle == handle && e.owner == owner })
	if i < 0 {
		return nil
	}
	e := m.kept[i]
	m.remove(e)
	m.kept = append(m.kept, e)
	e.expiry.Reset(life)
	return &Result{Data: e.Data, More: e.More}
}

func (m *memory) remove(e *entry) {
	e.expiry.Stop()
	m.kept = slices.DeleteFunc(m.kept, func(other *entry) bool { return other == e })
}
