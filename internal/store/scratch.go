package store

import (
	"context"
	"errors"
	"os"
)

// NewScratch is New for a store whose records are of no real call, and can be thrown away.
func NewScratch(home string) *DB {
	db := New(home)
	db.scratch = true
	return db
}

// Scratch reports whether NewScratch made the store.
func (db *DB) Scratch() bool { return db.scratch }

// Empty deletes every row of a scratch store. Unlike deleting its file, that is safe while others have it open.
func (db *DB) Empty(ctx context.Context) error {
	if !db.scratch {
		return errors.New("only a scratch store can be emptied")
	}
	return db.Write(ctx, nil, func(tx *Tx) error {
		tables, err := All(tx, func(name *string) []any { return []any{name} },
			`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`)
		for _, name := range tables {
			err = errors.Join(err, tx.Exec(`DELETE FROM "`+*name+`"`))
		}
		return err
	})
}

// Exists reports whether a scratch store has been used.
func (db *DB) Exists() bool {
	_, err := os.Stat(db.Path())
	return err == nil
}
