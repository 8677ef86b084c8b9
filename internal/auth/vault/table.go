package vault

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/wait"
)

// Table is a Storage in a team's database.
type Table struct {
	db *store.DB
	// locked holds, for each name that this process has locked, the bytes that it had then.
	locked sync.Map
}

// For returns where a store's credentials are kept, and their keys. A team's
// key can only come from the environment, since every machine needs it.
func For(db *store.DB, home string) (Storage, *Keys) {
	keys := KeysIn(FolderIn(home))
	if db.Scratch() { // each test's home would leave an entry in the keyring
		keys.present = func() bool { return false }
	}
	if keys.shared = db.Shared(); keys.shared {
		return &Table{db: db}, keys
	}
	return keys.folder, keys
}

func read(tx *store.Tx, name string) (data []byte, err error) {
	_, err = tx.Get([]any{&data}, `SELECT data FROM vault WHERE name = ?`, name)
	return data, err
}

// Get implements Storage.
func (t *Table) Get(ctx context.Context, name string) (data []byte, err error) {
	err = t.db.Look(ctx, func(tx *store.Tx) error {
		data, err = read(tx, name)
		return err
	})
	return data, err
}

// Put implements Storage. It goes by the bytes and not by the lease: a process
// that was paused may hold the only good token, and must save it unless another has saved one since.
func (t *Table) Put(ctx context.Context, name string, data []byte) error {
	overtaken := false
	before, locked := t.locked.Load(name)
	err := t.db.Durable(ctx, store.Key("vault", name), func(tx *store.Tx) error {
		tx.Repeatable() // a connection that breaks must not take that token with it
		now, err := read(tx, name)
		overtaken = locked && !bytes.Equal(now, before.([]byte)) && !bytes.Equal(now, data)
		if err != nil || overtaken {
			return err
		}
		if data == nil {
			return tx.Exec(`DELETE FROM vault WHERE name = ?`, name)
		}
		return tx.Exec(`INSERT INTO vault (name, data) VALUES (?, ?)
			ON CONFLICT (name) DO UPDATE SET data = excluded.data`, name, data)
	})
	if err == nil && overtaken {
		return errors.New("another process changed the record while this one was paused")
	}
	if err == nil && locked {
		t.locked.Store(name, data)
	}
	return err
}

// Names implements Storage.
func (t *Table) Names(ctx context.Context, suffix string) (names []string, err error) {
	err = t.db.Read(ctx, func(tx *store.Tx) error {
		return tx.Each(func(row store.Row) error {
			var name string
			err := row.Scan(&name)
			if strings.HasSuffix(name, suffix) {
				names = append(names, name)
			}
			return err
		}, `SELECT name FROM vault ORDER BY name`)
	})
	return names, err
}

// All implements Storage.
func (t *Table) All(ctx context.Context, suffix string) (map[string][]byte, error) {
	all := map[string][]byte{}
	return all, t.db.Read(ctx, func(tx *store.Tx) error {
		return tx.Each(func(row store.Row) error {
			var name string
			var data []byte
			err := row.Scan(&name, &data)
			all[name] = data
			return err
		}, `SELECT name, data FROM vault WHERE name LIKE ?`, "%"+suffix)
	})
}

// Lock implements Storage.
func (t *Table) Lock(ctx context.Context, name string) (func(), error) {
	for {
		if unlock, err := t.tryLock(ctx, name); unlock != nil || err != nil {
			return unlock, err
		}
		if !wait.For(ctx, 25*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

func (t *Table) tryLock(ctx context.Context, name string) (unlock func(), err error) {
	if _, busy := t.locked.LoadOrStore(name, []byte(nil)); busy {
		return nil, nil
	}
	var lock *store.Lock
	unlock = func() {
		lock.Release()
		t.locked.Delete(name)
	}
	err = t.db.Write(ctx, store.Key("vault", name), func(tx *store.Tx) (err error) {
		if lock, err = tx.TryLock("vault-" + name); lock == nil {
			return err
		}
		data, err := read(tx, name)
		t.locked.Store(name, data)
		return err
	})
	if lock == nil || err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
