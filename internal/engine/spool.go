package engine

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"os"
	"path/filepath"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/store/retention"
)

// maxInMemory stands in for a max_response_bytes of 0.
const maxInMemory = 1 << 30

// createDownload makes a file for a reply, named so that pruning can tell whose it is.
func (c *Call) createDownload(r *Reply, n int) (*os.File, error) {
	dir, err := home.Dir(c.Home, retention.Downloads)
	if err != nil {
		return nil, err
	}
	extension := map[string]string{"image/jpeg": ".jpg", "text/plain": ".txt",
		"application/octet-stream": ".bin"}[r.MediaType()]
	if known, _ := mime.ExtensionsByType(r.MediaType()); extension == "" && len(known) > 0 {
		extension = known[0]
	}
	return os.OpenFile(filepath.Join(dir, fmt.Sprintf("%s.%d%s", c.ID, n, extension)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC,
		0o600)
}

// Spool takes a reply's body: in memory up to max_response_bytes, and past that all of it in a file.
type Spool struct {
	reply  *Reply
	limit  int64
	create func() (*os.File, error)
	file   *os.File
}

// NewSpool returns a spool for the reply to the call's nth request.
func (c *Call) NewSpool(r *Reply, n int) *Spool {
	create := func() (*os.File, error) { return c.createDownload(r, n) }
	return &Spool{reply: r, limit: cmp.Or(c.Policy.MaxResponseBytes, maxInMemory), create: create}
}

func (s *Spool) Write(p []byte) (n int, err error) {
	if s.file == nil {
		if int64(len(s.reply.Body)+len(p)) <= s.limit {
			s.reply.Body = append(s.grown(len(p)), p...)
			return len(p), nil
		}
		if s.file, err = s.create(); err == nil {
			_, err = s.file.Write(s.reply.Body)
		}
		s.reply.Body = nil
	}
	if err == nil {
		_, err = s.file.Write(p)
	}
	if err != nil {
		e := fault.New(fault.Internal, "the reply could not be saved: %w", err)
		return 0, fault.Hinted(e, "check the free space under ERRAND_HOME")
	}
	return len(p), nil
}

// grown returns the body with room for n more bytes. append would grow
// a long one by a quarter at a time, and leave five times its size behind.
func (s *Spool) grown(n int) []byte {
	body, size := s.reply.Body, 16<<10
	if len(body) == 0 || len(body)+n <= cap(body) {
		return body
	}
	for size < len(body)+n {
		size *= 4
	}
	return append(make([]byte, 0, min(int64(size), s.limit)), body...)
}

// Finish ends the body. After an error, which may be the writer's own, the reply has none.
func (s *Spool) Finish(err error) error {
	if s.file != nil {
		s.reply.File, err = s.file.Name(), errors.Join(err, s.file.Close())
	}
	if err != nil {
		s.reply.Discard()
		s.reply.Body = nil
	}
	return err
}

// firstPart numbers the files of a reply's parts apart from those of whole replies, which go by their request.
const firstPart = 1000

// SavePart puts the nth part of a reply in a file that is pruned with the call, and returns its path.
func (c *Call) SavePart(n int, contentType string, data []byte) (string, error) {
	r := &Reply{}
	r.ContentType = contentType
	f, err := c.createDownload(r, firstPart+n)
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	return f.Name(), errors.Join(err, f.Close())
}
