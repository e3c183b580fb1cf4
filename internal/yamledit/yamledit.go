// Package yamledit changes values in a YAML text and leaves every other byte
// as it was: comments, order, quoting, blank lines and line ends.
//
// Each change is made twice, to the text and to its tree, and the new text
// must parse to the new tree. So an edit does what it says or is refused.
package yamledit

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

const (
	MaxBytes = 4 << 20 // of a text
	maxDepth = 100
	// Every splice parses the text again. This bounds the bytes that one call parses.
	maxWork = 32 << 20
	bom     = "\ufeff"
)

// The kinds of edit.
const (
	Set    = "set"
	Delete = "delete"
	Insert = "insert"
	Move   = "move"
	Rename = "rename"
)

// Edit is one change. Where a list may be, a single value counts as a list of
// one. Set and Insert make the parents that are missing, and deleting a key
// that is not there does nothing. Setting a list or a mapping over another
// touches only the entries that differ. A moved entry takes along the comments
// directly above it, and a deleted one leaves them.
type Edit struct {
	Op    string          `json:"op" enum:"set,delete,insert,move,rename"`
	Path  []any           `json:"path" maxItems:"100" doc:"Keys as strings and list indexes as numbers, from the top. For insert it ends with the index that the new item gets, or -1 for the end."`
	Value json.RawMessage `json:"value,omitempty" doc:"For set and insert: any JSON value."`
	After string          `json:"after,omitempty" doc:"For set: the key that a new key should follow. By default it comes last."`
	To    int             `json:"to,omitempty" doc:"For move: the index that the entry has afterwards."`
	Key   string          `json:"key,omitempty" doc:"For rename: the key's new name."`
}

// Apply makes the edits in order, each on the result of the last. Its errors are faults.
func Apply(text string, edits []Edit) (string, error) {
	body, marked := strings.CutPrefix(text, bom)
	d := &document{}
	if err := d.load(body); err != nil {
		return "", err
	}
	for _, edit := range edits {
		if err := d.apply(edit); err != nil {
			return "", err
		}
	}
	if marked {
		return bom + d.text, nil
	}
	return d.text, nil
}

func (d *document) apply(edit Edit) error {
	at, err := pathOf(edit.Path)
	if err != nil {
		return err
	}
	if len(at) == 0 && edit.Op != Set {
		return refusal(at, "the path is empty", "name a key or an item")
	}
	switch edit.Op {
	case Set, Insert:
		value, err := fromJSON(edit.Value)
		if err != nil {
			return refusal(at, "the value is missing or is not usable JSON", "give a value whose keys are unique")
		}
		if edit.Op == Insert {
			return d.insert(at, value)
		}
		return d.set(at, value, edit.After)
	case Delete:
		return d.delete(at)
	case Move:
		return d.move(at, edit.To)
	case Rename:
		return d.rename(at, edit.Key)
	}
	return refusal(at, fmt.Sprintf("%q is no kind of edit", edit.Op), "use set, delete, insert, move or rename")
}

// path holds strings and ints.
type path []any

func (p path) with(step any) path { return append(p[:len(p):len(p)], step) }

func pathOf(steps []any) (path, error) {
	if len(steps) > maxDepth {
		return nil, refusal(nil, fmt.Sprintf("the path has more than %d steps", maxDepth), "shorten it")
	}
	var p path
	for _, step := range steps {
		if f, ok := step.(float64); ok && f == math.Trunc(f) && math.Abs(f) <= math.MaxInt32 {
			step = int(f)
		}
		switch step.(type) {
		case string, int:
			p = append(p, step)
		default:
			return nil, refusal(p, fmt.Sprintf("%v is neither a key nor an index", step), "give a string or a whole number")
		}
	}
	return p, nil
}

func refusal(at path, problem, mend string) error {
	var name strings.Builder
	for _, step := range at {
		if i, ok := step.(int); ok {
			fmt.Fprintf(&name, "[%d]", i)
		} else {
			fmt.Fprintf(&name, ".%s", step)
		}
	}
	if name.Len() > 0 {
		problem = "cannot edit " + strings.TrimPrefix(name.String(), ".") + ": " + problem
	}
	return &fault.Error{Problem: problem, Mend: mend}
}
