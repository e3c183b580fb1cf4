// Package state is what the parts of a capture tell one another through the bus's notes.
//
// Sources write checkpoints and shards. The keeper of safe points writes points, routes and
// admissions. Commands write orders. No part calls another, so each may be in any process.
package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

// format starts every note.
const format = "1 "

// Note is a kind of note, of which there is one for each name.
type Note[T any] string

// Put adds a note to a commit.
func (n Note[T]) Put(b *bus.Batch, name string, value *T) {
	stored, _ := json.Marshal(value) // notes hold only text and numbers
	if b.Notes == nil {
		b.Notes = map[string][]byte{}
	}
	b.Notes[string(n)+name] = append([]byte(format), stored...)
}

// Copy returns a note that the caller may change, which is the zero value if there is none.
func (n Note[T]) Copy(v *View, name string) (*T, error) {
	return n.parse(name, v.Notes.Get(string(n)+name))
}

// Get returns a note that must not be changed, or nil. It is the same pointer until the note changes.
func (n Note[T]) Get(v *View, name string) (*T, error) {
	return n.shared(v, name, v.Notes.Get(string(n)+name))
}

// All is Get for every name.
func (n Note[T]) All(v *View) (map[string]*T, error) {
	notes := v.Notes.Under(string(n))
	all := make(map[string]*T, len(notes))
	for name, stored := range notes {
		var err error
		if all[name], err = n.shared(v, name, stored); err != nil {
			return nil, err
		}
	}
	for key := range v.parsed.Range {
		if name, ok := strings.CutPrefix(key.(string), string(n)); ok && notes[name] == nil {
			v.parsed.Delete(key)
		}
	}
	return all, nil
}

func (n Note[T]) shared(v *View, name string, stored []byte) (*T, error) {
	return remember(v, string(n)+name, stored, func(stored []byte) (*T, error) { return n.parse(name, stored) })
}

func (n Note[T]) parse(name string, stored []byte) (*T, error) {
	value := new(T)
	if len(stored) == 0 {
		return value, nil
	}
	body, ok := bytes.CutPrefix(stored, []byte(format))
	if !ok {
		return nil, &fault.Error{Problem: fmt.Sprintf("the capture's note %s%s was written by a later release", n, name), Mend: "upgrade Tieout"}
	}
	if err := json.Unmarshal(body, value); err != nil {
		return nil, fmt.Errorf("the capture's note %s%s cannot be read: %w", n, name, err)
	}
	return value, nil
}

// View parses each note once for all who read it. It is safe for concurrent use.
type View struct {
	Notes  *bus.Notes
	parsed sync.Map
}

type parsed struct {
	stored *byte
	value  any
}

func remember[T any](v *View, key string, stored []byte, parse func([]byte) (*T, error)) (*T, error) {
	if len(stored) == 0 {
		v.parsed.Delete(key)
		return nil, nil
	}
	if p, ok := v.parsed.Load(key); ok && p.(parsed).stored == &stored[0] {
		return p.(parsed).value.(*T), nil
	}
	value, err := parse(stored)
	if err == nil {
		v.parsed.Store(key, parsed{&stored[0], value})
	}
	return value, err
}

// Schema returns a schema that has been committed, or nil.
func (v *View) Schema(id change.SchemaID) (*change.Schema, error) {
	return remember(v, id.Note(), v.Notes.Get(id.Note()), change.ParseSchema)
}
