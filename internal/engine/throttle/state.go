// Package throttle shares what one caller learns of a provider with every
// other that uses the same store: when to pause, how fast to go, and when not
// to call at all. docs/retries.md gives the rules.
package throttle

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/errand/errand/internal/store"
)

// state is what is known of one endpoint under one credential. A healthy one
// with no stated limit has none.
type state struct {
	Subject
	Updated time.Time          `json:"updated"`
	Paces   map[string]*pace   `json:"paces"`   // by Call.Scope
	Windows map[string]*window `json:"windows"` // by scope and stated limit
	Breaker breaker            `json:"breaker"`
	// Projects are those whose calls have met it. Others may know another endpoint or account by the same name.
	Projects []string `json:"projects,omitempty"`
}

// Subject says whose state it is. It holds no secret.
type Subject struct {
	Integration string `json:"integration"`
	Endpoint    string `json:"endpoint"`
	Account     string `json:"account,omitempty"`
	Tenant      string `json:"tenant,omitempty"`
}

func (s Subject) id() string { return s.Endpoint + " " + s.Account }

func load(tx *store.Tx, subject Subject) (*state, time.Time, error) {
	var text string
	_, err := tx.Get([]any{&text}, `SELECT state FROM limits WHERE id = ?`, subject.id())
	now := tx.Clock()
	s := parse(text, now)
	s.Subject = subject
	return s, now, err
}

// parse returns the parts of a row that still hold.
func parse(text string, now time.Time) *state {
	s := &state{}
	// After the clock is set back, every stored time would be a long wait.
	if text == "" || json.Unmarshal([]byte(text), s) != nil || s.Updated.After(now.Add(time.Second)) {
		return &state{}
	}
	maps.DeleteFunc(s.Paces, func(_ string, p *pace) bool { return !now.Before(p.expires()) })
	maps.DeleteFunc(s.Windows, func(_ string, w *window) bool { return !now.Before(w.expires()) })
	if !now.Before(s.Breaker.expires()) {
		s.Breaker = breaker{}
	}
	return s
}

func (s *state) expires() time.Time {
	last := s.Breaker.expires()
	for _, p := range s.Paces {
		last = later(last, p.expires())
	}
	for _, w := range s.Windows {
		last = later(last, w.expires())
	}
	return last
}

func (s *state) save(tx *store.Tx, now time.Time) error {
	s.Updated = now
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	err = tx.Exec(`INSERT INTO limits (id, integration, state, expires_at) VALUES (?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET integration = excluded.integration, state = excluded.state, expires_at = excluded.expires_at`,
		s.id(), s.Integration, string(text), s.expires().UnixMilli()+1)
	if err != nil {
		return err
	}
	return tx.Tidy("throttles", func(tx *store.Tx) error {
		return tx.Exec(`DELETE FROM limits WHERE expires_at <= ?`, now.UnixMilli())
	})
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func set[T any](m *map[string]*T, key string, v *T) *T {
	if *m == nil {
		*m = map[string]*T{}
	}
	(*m)[key] = v
	return v
}
