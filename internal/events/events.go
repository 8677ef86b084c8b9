// Package events tells a project's receiver what has happened. An event is put in the store's outbox by the
// transaction that makes it true, and posted later, so it outlives a kill and has no bearing on a call.
package events

import (
	"encoding/json"
	"time"

	"github.com/errand/errand/internal/store"
)

// Type says what happened.
type Type string

// The types.
const (
	ApprovalRequested Type = "approval.requested"
	ApprovalDecided   Type = "approval.decided"
	CallUnknown       Type = "call.unknown"
	CallSettled       Type = "call.settled"
	RunFinished       Type = "run.finished"
	ConnectionBroken  Type = "connection.broken"
)

// Data is what the receiver is told: ids, names and states. It never holds an argument, nor
// anything that may quote one, such as a URL or a provider's message. Empty values are left out.
type Data map[string]string

// Event is something that happened in a project.
type Event struct {
	Type Type
	// Project is as the store's records name it.
	Project, Tenant string
	Data            Data
}

// Add puts an event in the outbox. It decides nothing, so it needs no lock.
func Add(tx *store.Tx, e Event) error { return e.insert(tx, "", store.Now(), 0) }

// A transaction that unschedules an event at the last moment has this long to commit.
const lastMoment = 2 * time.Second

// Schedule puts in the outbox an event that time alone will make true, unless Unschedule is given its subject first.
func Schedule(tx *store.Tx, subject string, at store.Time, e Event) error {
	return e.insert(tx, subject, at, at.Add(lastMoment))
}

// Unschedule removes the events that were scheduled for a subject.
func Unschedule(tx *store.Tx, subject string) error {
	return tx.Exec(`DELETE FROM events WHERE subject = ? AND subject <> ''`, subject)
}

func (e Event) insert(tx *store.Tx, subject string, at, due store.Time) error {
	data := Data{}
	for name, value := range e.Data {
		if value != "" {
			data[name] = value
		}
	}
	if e.Tenant != "" {
		data["tenant"] = e.Tenant
	}
	body, err := json.Marshal(struct {
		Type      Type       `json:"type"`
		Timestamp store.Time `json:"timestamp"`
		Data      Data       `json:"data"`
	}{e.Type, at, data})
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO events (id, project, subject, body, happened_at, due_at) VALUES (?, ?, ?, ?, ?, ?)`,
		store.NewID("evt"), e.Project, subject, string(body), at, due)
}
