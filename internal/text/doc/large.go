package doc

import (
	"hash/maphash"
	"slices"
)

const (
	// A text of this size is read with an interner.
	largeText = 64 << 10
	// A list of this length is allocated once, and not grown.
	longList = 1024
	// Values of up to this many bytes are the ones that tend to be repeated.
	shortValue = 24
)

// interner keeps the tree of a large text small. Such a text is mostly a list of like records,
// so they can share their keys and their short values.
type interner struct {
	seed   maphash.Seed
	values [4096]struct {
		text  [shortValue]byte // no valid text has a zero, so those pad it
		value any
	}
	shapes [256]*Object
	// lengths has the lengths of the long lists, by the offset that follows their bracket.
	lengths map[int64]int
}

func newInterner(text []byte) *interner {
	t := &interner{seed: maphash.MakeSeed(), lengths: map[int64]int{}}
	type container struct{ start, length int }
	var open []container
	for i := 0; i < len(text) && len(open) <= MaxDepth; i++ { // the parser will refuse a text that this misreads
		switch c := text[i]; {
		case c == '"':
			i = endOfString(text, i)
		case c == '[' || c == '{':
			open = append(open, container{i + 1, 1})
		case len(open) == 0:
		case c == ',':
			open[len(open)-1].length++
		case c == ']' || c == '}':
			if last := open[len(open)-1]; last.length >= longList {
				t.lengths[int64(last.start)] = last.length
			}
			open = open[:len(open)-1]
		}
	}
	return t
}

// endOfString returns the index of the quote that ends the string which begins at i, or one past the text.
func endOfString(text []byte, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// scalar is readScalar, which it spares for a short value that was met before.
func (t *interner) scalar(text []byte) (any, error) {
	if t == nil || len(text) > shortValue {
		return readScalar(text)
	}
	slot := &t.values[maphash.Bytes(t.seed, text)%uint64(len(t.values))]
	var padded [shortValue]byte
	if copy(padded[:], text); slot.text != padded {
		v, err := readScalar(text)
		if err != nil {
			return nil, err
		}
		slot.text, slot.value = padded, v
	}
	return slot.value, nil
}

// object is newObject, with the keys of an earlier object if they are the same.
func (t *interner) object(keys []string, values []any) *Object {
	if t == nil || len(keys) == 0 {
		return newObject(keys, values)
	}
	sum := maphash.Comparable(t.seed, [2]string{keys[0], keys[len(keys)-1]}) + uint64(len(keys))
	slot := &t.shapes[sum%uint64(len(t.shapes))]
	if like := *slot; like != nil && slices.Equal(like.keys, keys) {
		like.sharesKeys = true
		return &Object{keys: like.keys, index: like.index, sharesKeys: true, values: slices.Clone(values)}
	}
	*slot = newObject(keys, values)
	return *slot
}

// length returns that of the list which begins before offset if it is long, and else 0.
func (t *interner) length(offset int64) int {
	if t == nil {
		return 0
	}
	return t.lengths[offset]
}
