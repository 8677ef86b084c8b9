package request

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

// maxInline bounds a file that goes into a URL-encoded form, which cannot stream it.
const maxInline = 16 << 20

// file is a run of bytes in a body: on disk if info is set, or else in data.
type file struct {
	spec *doc.Object // as Args shows it
	data []byte
	info fs.FileInfo // as it was at Bind
	open func(string) (*os.File, error)
}

func isSource(key string) bool { return key == "$file" || key == "$text" || key == "$base64" }

func isFileSpec(v any) bool {
	o, _ := v.(*doc.Object)
	return o.Has("$file") || o.Has("$text") || o.Has("$base64")
}

func pathSpec(s string) *doc.Object { return doc.Of("$file", strings.TrimPrefix(s, "@")) }

// mapFiles returns v with each file replaced. It shares what holds no file.
func mapFiles(v any, replace func(*file) any) any {
	if f, ok := v.(*file); ok {
		return replace(f)
	}
	return schema.MapMembers(v, func(_ int, _ string, e any) any { return mapFiles(e, replace) })
}

func holdsFile(v any) (found bool) {
	mapFiles(v, func(*file) any { found = true; return nil })
	return found
}

// files replaces whatever names a file in a form field.
func (b *binder) files(path string, v any, s schema.Schema, k kind) any {
	switch v := v.(type) {
	case string:
		if s.Binary() {
			return b.file(path, pathSpec(v), false, false)
		}
	case []any:
		for i, e := range v {
			v[i] = b.files(path+"."+strconv.Itoa(i), e, s.Item(i), k)
		}
	case *doc.Object:
		if isFileSpec(v) {
			// A file on disk goes as it is: it may hold base64 already, or be an upload that is wrongly described.
			if v.Len() == 1 && v.Has("$text") && s.Encoding() != "" && b.corrects() {
				return b.encoded(path, v, s.Encoding())
			}
			isText := !takesFiles(s)
			return b.file(path, v, isText, isText && k == formBody)
		}
		for name, e := range v.All() {
			v.Set(name, b.files(path+"."+name, e, s.Property(name), k))
		}
	}
	return v
}

// file binds a file spec. Where the provider would read it as an ordinary value
// it becomes a string, so that schemas and rules see it: inline text at a place
// that isText, and with mustBeText any file.
func (b *binder) file(path string, spec *doc.Object, isText, mustBeText bool) any {
	f := b.bindFile(path, spec)
	if f == nil {
		return &file{spec: spec}
	}
	if mustBeText {
		data, err := f.load()
		if err != nil {
			b.failf(path, "cannot be sent in a form: %v", err)
		} else if !utf8.Valid(data) {
			b.failf(path, "is a text field, and the file is not UTF-8 text")
		}
		return string(data)
	}
	if isText && f.info == nil && spec.Len() == 1 && utf8.Valid(f.data) {
		return string(f.data)
	}
	return f
}

// bindFile finds a spec's bytes. It is nil after a problem.
func (b *binder) bindFile(path string, spec *doc.Object) *file {
	f := &file{spec: spec, open: b.Open}
	if f.open == nil {
		f.open = openFile
	}
	if problem := f.bind(); problem != "" {
		b.failf(path, "%s", problem)
		return nil
	}
	return f
}

// openFile does not wait for a named pipe's writer, as os.Open would.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// bind checks the spec and finds its bytes. It returns what is wrong, or "".
func (f *file) bind() string {
	keys := f.spec.Keys()
	for key, v := range f.spec.All() {
		if !isSource(key) && key != "filename" && key != "content_type" {
			return "is a file, which takes no " + strconv.Quote(key) +
				fault.DidYouMean(key, []string{"filename", "content_type"})
		}
		if _, ok := v.(string); !ok {
			return "must have a string as " + key + ", not " + doc.Describe(v)
		}
	}
	first := slices.IndexFunc(keys, isSource)
	if slices.ContainsFunc(keys[first+1:], isSource) {
		return "must have only one of $file, $text and $base64"
	}
	if f.spec.Has("content_type") && !isMediaType(f.spec.Str("content_type")) {
		return "must have a media type such as image/png as content_type"
	}
	var err error
	switch source := f.spec.Str(keys[first]); keys[first] {
	case "$text":
		f.data = []byte(source)
	case "$base64":
		if f.data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(source, "=\r\n")); err != nil {
			return "has " + err.Error()
		}
	default:
		if err = f.stat(); err != nil {
			if cause, ok := errors.AsType[*fs.PathError](err); ok {
				err = cause.Err
			}
			return "names the file " + quoteShort(source) + ", which cannot be read: " + err.Error()
		}
	}
	return ""
}

func quoteShort(s string) string {
	if len(s) > 200 { // contents given where a path belongs
		s = strings.ToValidUTF8(s[:200], "") + "…"
	}
	return strconv.Quote(s)
}

func (f *file) stat() error {
	handle, err := f.open(f.spec.Str("$file"))
	if err != nil {
		return err
	}
	defer handle.Close()
	if f.info, err = handle.Stat(); err == nil && !f.info.Mode().IsRegular() {
		return errors.New("it is not a regular file, so a retry could not read it again")
	}
	return err
}

func (f *file) size() int64 {
	if f.info != nil {
		return f.info.Size()
	}
	return int64(len(f.data))
}

// name is the file name that a multipart body gives, or "" for the field's own.
func (f *file) name() string {
	if name := f.spec.Str("filename"); name != "" || f.info == nil {
		return name
	}
	return filepath.Base(f.spec.Str("$file"))
}

// reader fails if the file is no longer the one that was bound.
func (f *file) reader() (io.ReadCloser, error) {
	if f.info == nil {
		return io.NopCloser(bytes.NewReader(f.data)), nil
	}
	handle, err := f.open(f.spec.Str("$file"))
	if err != nil {
		return nil, fault.New(fault.Validation, "cannot read the file again: %w", err)
	}
	r := &fileReader{file: f, handle: handle, left: f.size()}
	if err := r.unchanged(); err != nil {
		handle.Close()
		return nil, err
	}
	return r, nil
}

func (f *file) load() ([]byte, error) {
	r, err := f.reader()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := doc.ReadAll("the file", r, maxInline)
	if err != nil {
		return nil, fault.From(err, fault.Validation)
	}
	return data, nil
}

func (f *file) sum() (string, error) {
	r, err := f.reader()
	if err != nil {
		return "", err
	}
	defer r.Close()
	h := sha256.New()
	if _, err := io.Copy(h, r); err != nil {
		return "", fault.From(err, fault.Validation)
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

type fileReader struct {
	file   *file
	handle *os.File
	left   int64
}

func (r *fileReader) unchanged() error {
	was := r.file.info
	if now, err := r.handle.Stat(); err == nil && now.Size() == was.Size() && now.ModTime().Equal(was.ModTime()) {
		return nil
	}
	return r.changed()
}

func (r *fileReader) changed() error {
	return fault.New(fault.Validation, "the file %q changed during the call", r.file.spec.Str("$file"))
}

// Read withholds the last bytes of a file that changed meanwhile, so that the
// provider never gets a whole request with mixed contents.
func (r *fileReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.handle.Read(p[:min(int64(len(p)), r.left)])
	if errors.Is(err, io.EOF) {
		return 0, r.changed()
	}
	if int64(n) == r.left {
		if err := r.unchanged(); err != nil {
			return 0, err
		}
	}
	r.left -= int64(n)
	return n, err
}

func (r *fileReader) Close() error { return r.handle.Close() }
