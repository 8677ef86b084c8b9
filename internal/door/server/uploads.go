package server

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/store/retention"
	"github.com/errand/errand/internal/text/doc"
)

const maxFiles = 1000

// scratch holds the files of one request. A client's name for a file is only
// ever a key here, and never a path.
type scratch struct {
	home       string
	made       []string
	uploads    map[string]string
	unreadable map[string]string

	mu      sync.Mutex
	missing []string
}

// create puts the file among the downloads, where pruning finds what a killed replica left.
func (s *scratch) create() (*os.File, error) {
	dir, err := home.Dir(s.home, retention.Downloads)
	if err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "part-")
	if err == nil {
		s.made = append(s.made, f.Name())
	}
	return f, err
}

func (s *scratch) remove() {
	for _, name := range s.made {
		_ = os.Remove(name) // pruning gets what is left
	}
}

// Output implements api.Files. A client cannot set one, so it is the server's own choice.
func (*scratch) Output(path string) (string, error) { return path, nil }

// Folder implements api.Files.
func (*scratch) Folder() string { return os.DevNull }

// Uploaded implements api.Files.
func (s *scratch) Uploaded() bool { return len(s.uploads) > 0 }

// Awaited implements api.Files.
func (s *scratch) Awaited() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.missing) > 0
}

// Open implements api.Files.
func (s *scratch) Open(path string) (*os.File, error) {
	if name, ok := s.uploads[path]; ok {
		return os.Open(name)
	}
	if why, ok := s.unreadable[path]; ok {
		return nil, errors.New(why)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.missing, path) && len(s.missing) <= maxFiles {
		s.missing = append(s.missing, path)
	}
	return nil, errors.New("it was not uploaded with the call")
}

// readCall reads a call that is JSON, or a form of that and its files.
func (s *scratch) readCall(r *http.Request, maxUpload int64) (call client.Call, err error) {
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "multipart/form-data" {
		err = decodeRequest(r, &call)
	} else if err = s.readForm(r, maxUpload, &call); err != nil {
		err = fault.From(err, fault.Validation)
	}
	s.unreadable = call.Unreadable
	return call, err
}

func (s *scratch) readForm(r *http.Request, maxUpload int64, call *client.Call) error {
	form, err := r.MultipartReader()
	if err != nil {
		return err
	}
	var fields *doc.Object
	s.uploads = map[string]string{}
	for left := maxUpload; ; {
		part, err := form.NextPart()
		switch {
		case err == io.EOF: //nolint:errorlint // a form that was cut short gives a wrapped one
			if _, err := io.CopyN(io.Discard, r.Body, 4<<10); !errors.Is(err, io.EOF) {
				return errors.New("the request does not end with its form")
			}
			return doc.Decode(fields, call, "the request")
		case err != nil:
			return err
		case fields == nil && part.FormName() == "call":
			fields, err = readObject(part)
		case len(s.made) == maxFiles:
			err = fault.New(fault.Validation, "the call has more files than the limit of %d", maxFiles)
		default:
			if left, err = s.receive(part.FormName(), part, left); left < 0 {
				err = fault.New(fault.Validation, "the files are larger than the server's limit of %d MiB", maxUpload>>20)
			}
		}
		if err != nil {
			return err
		}
	}
}

// receive stores one upload, and returns how much room is left.
func (s *scratch) receive(name string, contents io.Reader, room int64) (int64, error) {
	path, err := url.PathUnescape(name)
	if err != nil {
		return room, err
	}
	f, err := s.create()
	if err != nil {
		return room, fault.New(fault.Internal, "the upload could not be stored: %w", err)
	}
	s.uploads[path] = f.Name()
	n, err := io.Copy(f, io.LimitReader(contents, room+1))
	return room - n, errors.Join(err, f.Close())
}
