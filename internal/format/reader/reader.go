// Package reader opens an input with whichever reader suits it.
package reader

import (
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/stored"
)

// Open returns the table of an input. If it fails, it closes the input's file.
func Open(in format.Input, tuning delimited.Tuning) (table format.Table, err error) {
	if f := builtin.Named(in.Options.Format); f != nil {
		table, err = f.Open(in)
	} else {
		table, err = delimited.Open(in, tuning)
	}
	if err != nil {
		stored.Done(in.File)
	}
	return table, err
}
