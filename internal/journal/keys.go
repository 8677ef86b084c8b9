package journal

import "github.com/errand/errand/internal/store"

// This file says which keys a transaction needs. docs/locks.md gives the reasons, decision by decision.
//
// A record is made, judged and changed only under the keys of its identity, and a name is given only under its own.

// Keys returns those of every record that is known by this identity.
func (i Identity) Keys() (keys store.Keys) {
	for _, hash := range []string{i.Same, i.Wire, i.Meaning} {
		if hash != "" {
			keys = keys.And("same", hash)
		}
	}
	return keys
}

// Keys returns those that the claim is sure to need. An earlier record that it meets may add its own.
func (c *Claim) Keys() store.Keys {
	keys := c.Identity().Keys().With(c.AdmitKeys)
	for _, name := range c.Names {
		keys = keys.And("name", c.scoped(name))
	}
	return keys
}

// held passes on records only if nobody can have changed them since the transaction began.
// One that was found by a name, or by a part of its identity, can have keys that the claim has not.
func (d *decision) held(records []*Call, err error) ([]*Call, error) {
	var keys store.Keys
	for _, r := range records {
		keys = append(keys, r.Keys()...)
	}
	if err == nil {
		err = d.tx.Need(keys)
	}
	return records, err
}

func (d *decision) named(name Name) ([]*Call, error) {
	return d.held(d.book.Named(d.tx, d.claim.scoped(name), d.now))
}

func (d *decision) sameCalls(where, order string, args ...any) ([]*Call, error) {
	return d.held(sameCalls(d.tx, d.book, d.identity, where, order, args...))
}
