// Package doc is the tree that JSON and YAML are read into.
//
// A value is nil, a bool, a string, a json.Number, a []any or an *Object.
// Numbers keep their digits and objects their order, so what a user wrote is
// what goes on the wire or back into their file.
package doc

import (
	"iter"
	"maps"
	"slices"
)

// Object is a JSON object that remembers the order of its keys. The zero value
// is empty, and a nil *Object reads as empty.
type Object struct {
	keys   []string
	values []any
	index  map[string]int // built once the object outgrows a linear scan
	// sharesKeys means that keys and index are another object's too, and are copied before a change.
	sharesKeys bool
}

const scanLimit = 16

// Of builds an object from alternating keys and values.
func Of(pairs ...any) *Object {
	o := &Object{}
	for i := 0; i < len(pairs); i += 2 {
		o.Set(pairs[i].(string), pairs[i+1])
	}
	return o
}

func (o *Object) find(key string) int {
	if o == nil {
		return -1
	}
	if o.index == nil {
		return slices.Index(o.keys, key)
	}
	if i, ok := o.index[key]; ok {
		return i
	}
	return -1
}

func (o *Object) reindex() {
	o.index = nil
	if len(o.keys) > scanLimit {
		o.index = make(map[string]int, len(o.keys))
		for i, k := range o.keys {
			o.index[k] = i
		}
	}
}

func (o *Object) ownKeys() {
	if o.sharesKeys {
		o.keys, o.index, o.sharesKeys = slices.Clone(o.keys), maps.Clone(o.index), false
	}
}

// Copy returns an object with the same members, which are not copied themselves.
func (o *Object) Copy() *Object {
	if o == nil {
		return &Object{}
	}
	c := &Object{keys: o.keys, values: slices.Clone(o.values), index: o.index, sharesKeys: true}
	if !o.sharesKeys { // o may change them in place
		c.ownKeys()
	}
	return c
}

// Len returns the number of keys.
func (o *Object) Len() int { return len(o.Keys()) }

// Keys returns the keys in order. The caller must not change the slice.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return o.keys
}

// All yields keys and values in order.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for i, k := range o.Keys() {
			if !yield(k, o.values[i]) {
				return
			}
		}
	}
}

// Lookup tells a null value from an absent key.
func (o *Object) Lookup(key string) (any, bool) {
	if i := o.find(key); i >= 0 {
		return o.values[i], true
	}
	return nil, false
}

// Has reports whether the key is present.
func (o *Object) Has(key string) bool { return o.find(key) >= 0 }

// Get returns the value of key, or nil.
func (o *Object) Get(key string) any {
	v, _ := o.Lookup(key)
	return v
}

// Str returns the value of key if it is a string, or "".
func (o *Object) Str(key string) string { return as[string](o.Get(key)) }

// Bool reports whether the value of key is true.
func (o *Object) Bool(key string) bool { return as[bool](o.Get(key)) }

// Obj returns the value of key if it is an object, or nil.
func (o *Object) Obj(key string) *Object { return as[*Object](o.Get(key)) }

// List returns the value of key if it is an array, or nil.
func (o *Object) List(key string) []any { return as[[]any](o.Get(key)) }

func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

// Set replaces the value of key in place, or appends it.
func (o *Object) Set(key string, v any) {
	if i := o.find(key); i >= 0 {
		o.values[i] = v
		return
	}
	o.ownKeys()
	o.keys, o.values = append(o.keys, key), append(o.values, v)
	if o.index != nil {
		o.index[key] = len(o.keys) - 1
	} else if len(o.keys) > scanLimit {
		o.reindex()
	}
}

// Ensure returns the object at key, putting an empty one there if it holds none.
func (o *Object) Ensure(key string) *Object {
	child := o.Obj(key)
	if child == nil {
		child = &Object{}
		o.Set(key, child)
	}
	return child
}

// Delete removes key, if present.
func (o *Object) Delete(key string) {
	if i := o.find(key); i >= 0 {
		o.ownKeys()
		o.keys, o.values = slices.Delete(o.keys, i, i+1), slices.Delete(o.values, i, i+1)
		o.reindex()
	}
}

// Clone copies a value deeply.
func Clone(v any) any {
	switch v := v.(type) {
	case *Object:
		c := v.Copy()
		for i, e := range c.values {
			c.values[i] = Clone(e)
		}
		return c
	case []any:
		c := make([]any, len(v))
		for i, e := range v {
			c[i] = Clone(e)
		}
		return c
	}
	return v
}

// Native returns v with maps for its objects, as other libraries take it.
func Native(v any) any {
	switch v := v.(type) {
	case *Object:
		m := make(map[string]any, v.Len())
		for name, e := range v.All() {
			m[name] = Native(e)
		}
		return m
	case []any:
		list := make([]any, len(v))
		for i, e := range v {
			list[i] = Native(e)
		}
		return list
	}
	return v
}
