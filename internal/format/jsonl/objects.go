package jsonl

import (
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/records"
)

// Objects takes the cells out of objects that come one at a time. It serves one goroutine.
type Objects struct {
	p    *picker
	read int
}

// NewObjects finds the fields by their paths.
func NewObjects(fields []format.Field) *Objects { return &Objects{p: newPicker(fields)} }

// Cells returns one for each field, which last until the next call, or says what is wrong with the text.
func (o *Objects) Cells(text string) (cells []records.Cell, problem string) {
	// The picker remembers each key that it meets, and a stream has no end of them.
	const forgetAfter = 4 << 20
	if o.read += len(text); o.read > forgetAfter {
		o.p, o.read = newPicker(o.p.fields), 0
	}
	if problem = flaw(text); problem == "" {
		problem = o.p.pick(text)
	}
	return o.p.cells, problem
}
