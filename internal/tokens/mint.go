package tokens

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

const (
	mintedLife = time.Hour
	// An expired token is kept for this long, so that its user is told why it is refused.
	keptExpired = 24 * time.Hour
)

// Wanted is what a minted token is to be limited to. A nil field is the maker's own limit.
// An empty one is refused: a program's unset variable must not make a token wider than was meant.
type Wanted struct {
	Tenant *string   `json:"tenant,omitempty"`
	Only   tool.Only `json:"only,omitzero"`
	// Expires is as ParseLife takes it. The default is an hour, or the rest of the maker's life if that is less.
	Expires *string `json:"expires,omitempty"`
}

// DecodeValue implements doc.Decoder. A null is such a variable too.
func (w *Wanted) DecodeValue(v any, path string) error {
	fields, _ := v.(*doc.Object)
	for name, value := range fields.All() {
		if value == nil {
			return fmt.Errorf("%s.%s is null; give it a value, or leave it out", path, name)
		}
	}
	type plain Wanted
	return doc.Decode(v, (*plain)(w), path)
}

// Mint makes an agent's token that is no wider than its maker, in tenant, tools or life.
func Mint(ctx context.Context, db *store.DB, maker api.Caller, w Wanted) (*Made, error) {
	t, life, err := w.within(maker)
	if err != nil {
		return nil, err
	}
	made, err := fresh(t)
	if err != nil {
		return nil, err
	}
	made.Name = maker.Who() + "/" + made.ID
	// Revoke excludes every other writer, so any key keeps it from coming between the check and the insert.
	err = db.Durable(ctx, store.Key("token", made.ID), func(tx *store.Tx) error {
		if err := stillActive(tx, maker); err != nil {
			return err
		}
		made.CreatedAt = Now(tx)
		made.ExpiresAt = made.CreatedAt.Add(life)
		if maker.Expires != 0 && made.ExpiresAt > maker.Expires {
			if w.Expires != nil {
				e := fault.New(fault.PolicyDenied, "a token cannot outlast its maker, %s, whose access ends at %s",
					maker.Name, maker.Expires)
				return fault.Hinted(e, "ask for a shorter life")
			}
			made.ExpiresAt = maker.Expires
		}
		return made.insert(tx)
	})
	if err != nil {
		return nil, err
	}
	// What is left now is removed the next time.
	_ = db.Write(ctx, store.Key("expired tokens"), func(tx *store.Tx) error {
		return tx.Exec(`DELETE FROM service_tokens WHERE name LIKE '%/%' AND expires_at BETWEEN 1 AND ?`,
			Now(tx).Add(-keptExpired))
	})
	return made, nil
}

func stillActive(tx *store.Tx, maker api.Caller) error {
	if maker.TokenID == "" {
		return nil
	}
	found, err := find(tx, `WHERE id = ?`, maker.TokenID)
	if err == nil && (len(found) == 0 || found[0].Status != Active) {
		err = fault.New(fault.Auth, "the service token %s has ended", maker.Name)
	}
	return err
}

func (w Wanted) within(maker api.Caller) (t Token, life time.Duration, err error) {
	t = Token{Role: "agent", Only: maker.Only, MakerID: maker.TokenID}
	switch {
	case maker.Model:
		return t, 0, fault.New(fault.PolicyDenied, "a model may not make tokens")
	case w.Tenant != nil && *w.Tenant == "":
		return t, 0, fault.Hinted(fault.New(fault.Validation, "tenant is empty"), "name one, or leave it out")
	case w.Only != nil && len(w.Only) == 0:
		return t, 0, fault.Hinted(fault.New(fault.Validation, "only is empty"), "name some tools, or leave it out")
	case w.Only != nil:
		t.Only = w.Only
	}
	if err := t.Only.Check(); err != nil {
		return t, 0, err
	}
	if !maker.Only.Covers(t.Only) {
		e := fault.New(fault.PolicyDenied, "a token cannot have more tools than its maker, %s, which has %s",
			maker.Name, maker.Only)
		return t, 0, fault.Hinted(e, "give only ids or globs within those")
	}
	t.Tenant, err = maker.TenantFor(*cmp.Or(w.Tenant, new("")))
	if err != nil || w.Expires == nil {
		return t, mintedLife, err
	}
	life, err = ParseLife("expires", *w.Expires)
	return t, life, err
}

// SplitOnly reads the values of --only, each of which may be a list with commas.
func SplitOnly(lists []string) (only tool.Only) {
	for _, list := range lists {
		for glob := range strings.SplitSeq(list, ",") {
			only = append(only, strings.TrimSpace(glob))
		}
	}
	return only
}

// ParseLife reads a time such as 90d or 12h. name says where it was given.
func ParseLife(name, text string) (time.Duration, error) {
	hours, unit := text, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		hours, unit = days+"h", 24
	}
	d, err := time.ParseDuration(hours)
	if err != nil || d <= 0 || d > math.MaxInt64/unit {
		return 0, fault.New(fault.Validation, "%s is a time such as 90d, 12h or 30m, not %.40q", name, text)
	}
	return d * unit, nil
}
