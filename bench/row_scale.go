package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/store"
)

func execAtScale(ctx context.Context, b *bench) ([]line, error) {
	small, large, err := b.twoGitHubs(ctx)
	if err != nil {
		return nil, err
	}
	for n := range 9 {
		if err := large.Import(ctx, fmt.Sprint("copy", n), b.GitHub(), b.provider); err != nil {
			return nil, err
		}
	}
	read := execTrial(ctx, large, "github.repos.get")
	if _, err := read(); err != nil {
		return nil, err
	}
	if err := fillAudit(ctx, large.Home, 1_000_000); err != nil {
		return nil, err
	}
	ours, base, err := interleave(b.runs, read, execTrial(ctx, small, "github.repos.get"))
	if err != nil {
		return nil, err
	}
	return []line{ratio("`exec` with 10× the tools and a million audit rows", ours, "itself, small", base, 1.15)}, nil
}

// fillAudit adds copies of the audit's newest row, each as a call of its own.
func fillAudit(ctx context.Context, home string, copies int) error {
	db := store.New(home)
	err := db.Write(ctx, nil, func(tx *store.Tx) error {
		newest, err := audit.List(tx, audit.Filter{}, 1)
		if err != nil || len(newest) == 0 {
			return errors.Join(err, errors.New("there is no audit row to copy"))
		}
		for range copies {
			newest[0].CallID, newest[0].Timestamp = store.NewID("call"), store.Now()
			if err := errors.Join(ctx.Err(), audit.Save(tx, newest[0])); err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, db.Close())
}
