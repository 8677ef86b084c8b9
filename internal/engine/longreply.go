package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/store/retention"
	"github.com/errand/errand/internal/text/payload"
)

const (
	// A longer body is stored in parts, ahead of its outcome, so that no writer waits for it.
	maxInRecord = 1 << 20
	// A longer file stays on the replica that received it.
	maxSharedFile = 512 << 20
)

// forRecord returns a reply as the journal is to keep it.
func (c *Call) forRecord(ctx context.Context, r *Reply) *payload.Reply {
	kept := r.Reply
	switch {
	case len(r.Body) > maxInRecord:
		parts, err := longresult.KeepReply(ctx, c.DB, c.ID, bytes.NewReader(r.Body), int64(len(r.Body)))
		if err == nil { // or else it goes with its outcome, which is worth a longer wait
			kept.Body, kept.Parts, kept.Lost = nil, parts, "its reply is stored in a form that needs a later errand"
		}
	case r.File != "" && c.DB.Shared():
		if parts, err := c.shareFile(ctx, r.File); err != nil {
			c.Warnings = append(c.Warnings, "no other replica can give this reply again: "+err.Error())
		} else {
			kept.Parts = parts
		}
	}
	return &kept
}

func (c *Call) shareFile(ctx context.Context, name string) (*payload.Parts, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxSharedFile {
		return nil, fmt.Errorf("it is longer than the limit of %d MiB", maxSharedFile>>20)
	}
	return longresult.KeepReply(ctx, c.DB, c.ID, f, info.Size())
}

// replay returns the earlier call's reply. If another replica saved that to a file, this one gets a copy.
func (c *Call) replay(ctx context.Context) *Reply {
	r := &Reply{Reply: *c.Record.Replay}
	if r.File == "" || r.Parts == nil {
		return r
	}
	var err error
	if r.File, err = c.fetchFile(ctx, filepath.Base(r.File), r.Parts); err != nil {
		r.File, r.Lost = "", "its reply could not be fetched from the store: "+err.Error()
	}
	return r
}

// fetchFile returns the path of a download, which it makes from its parts if this machine lacks it.
func (c *Call) fetchFile(ctx context.Context, name string, parts *payload.Parts) (string, error) {
	dir, err := home.Dir(c.Home, retention.Downloads)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if info, err := os.Stat(path); err == nil && info.Size() == parts.Bytes {
		return path, nil
	}
	f, err := os.CreateTemp(dir, "part-")
	if err != nil {
		return "", err
	}
	defer os.Remove(f.Name()) // it has been renamed, or pruning gets it
	if err := errors.Join(longresult.CopyReply(ctx, c.DB, f, parts), f.Close()); err != nil {
		return "", err
	}
	return path, os.Rename(f.Name(), path)
}
