package request

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// Blob is bytes that are sent as they are: a file, or a body that is not built from values.
type Blob struct {
	// Filename is set for a part of a form.
	Filename, ContentType string

	file *file
	// fielded means that the provider may read fields out of it.
	fielded bool
	text    *string
}

// Size returns its length in bytes.
func (b *Blob) Size() int64 { return b.file.size() }

// Text returns its contents, which must be of a size to hold in memory.
func (b *Blob) Text() (string, error) {
	if b.text == nil {
		data, err := b.file.load()
		if err != nil {
			return "", err
		}
		b.text = new(string(data))
	}
	return *b.text, nil
}

// Open returns the fields in it, or nil if it has none. It is an error if it
// may have some, in a format that is not read here.
func (b *Blob) Open() (any, error) {
	if !b.fielded && b.file.info != nil {
		return nil, nil
	}
	text, err := b.Text()
	if err != nil {
		return nil, err
	}
	var fields any
	if k := kindOf(b.ContentType); k != formBody && k != multipartBody { // one text can be both JSON and a form
		fields, err = Embedded(text)
	}
	if fields == nil && err == nil && b.fielded {
		err = errors.New("it is inside " + httptext.MediaType(b.ContentType) + " content, which rules cannot read")
	}
	return fields, err
}

// Embedded returns the JSON object or array that a text holds, or nil. JSON that
// two readers could read differently, by its duplicate keys, is an error.
func Embedded(text string) (any, error) {
	if !looksJSON(text) {
		return nil, nil
	}
	v, err := doc.ParseJSON("", []byte(text))
	// A decoder, since some servers read one value and ignore what follows it.
	if err != nil &&
		json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).Decode(new(json.RawMessage)) == nil {
		if limit, ok := errors.AsType[doc.NumberError](err); ok {
			return nil, fmt.Errorf("it is inside JSON text in which %w", limit)
		}
		return nil, errors.New("it is inside JSON text that can be read in more than one way")
	}
	return v, nil
}
