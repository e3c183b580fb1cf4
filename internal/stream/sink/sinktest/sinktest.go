// Package sinktest is the one suite that every sink passes.
//
// A sink either holds rows as they are now, or is a log of the changes delivered. The suite
// sends both the same histories, and holds what it reads back against a plain model.
package sinktest

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Harness is what the suite needs to know of a kind of sink.
type Harness struct {
	// New makes an empty place for one test. The options lack the sink's kind and address, and the bus.
	// The capture's name is of letters and digits, and is another each time.
	New func(t *testing.T, o sink.Options) Target

	// Atomic says that the position is committed with the effect, however late. Claim then
	// returns just what can be read back, and a log holds no change twice.
	Atomic bool
	// Refuses reports whether the sink cannot hold a value, and must stop with sink.Refused.
	Refuses func(c change.Column, value string) bool
	// Spells returns how a value reads back, where the sink's manual says that it is not as it was sent.
	Spells func(c change.Column, value string) (spelled string, null bool)
}

// Target is one place to which changes are delivered. Rows or Log is set, or neither for a sink.Copy.
type Target struct {
	// Open opens a sink there, without a Claim. It is called for each owner in turn.
	Open func() (sink.Sink, error)
	// Settle, if it is set, has a sink store all that it has gathered, with its position.
	Settle func(sink.Sink) error

	// Rows returns a table's rows in any order, each with Namespace and After.
	// The schema has every column that the table has had, each at its widest.
	Rows func(*change.Schema) ([]Record, error)
	// Log returns the changes delivered for a table, in order for each row.
	Log func(*change.Schema) ([]Record, error)
	// Safe, if it is set, returns the last safe point that a table's readers were given, or 0.
	Safe func(table string) (int64, error)
}

// Values is a row by the names of its columns, spelled as cells are. Nulls are left out.
type Values map[string]string

// Record is a row or a change, as it was read back.
type Record struct {
	// ID is as Change.AppendID spells it. The log of an Atomic sink may leave it out.
	ID            string
	Op            change.Op
	Namespace     string
	Before, After Values
	Origins       []string // of a Truncate
}

// RecordOf returns what a log should hold for a change. It shares none of its bytes.
func RecordOf(c *change.Change) Record {
	r := Record{ID: string(c.AppendID(nil)), Op: c.Op, Before: valuesOf(c.Schema, c.Before), After: valuesOf(c.Schema, c.After)}
	if c.Op == change.Truncate {
		r.Origins = c.Origins()
	} else {
		r.Namespace = string([]byte(c.Namespace))
	}
	return r
}

func valuesOf(s *change.Schema, row change.Row) Values {
	if len(row) == 0 {
		return nil
	}
	values := Values{}
	for i, cell := range row.Cells(nil) {
		if cell != nil {
			values[s.Columns[i].Name] = string(cell)
		}
	}
	return values
}

// The tables that the suite writes to.
const (
	trades  = "trades"
	refunds = "refunds"
)

var captures atomic.Int64

// Options returns what Harness.New is given, for a sink's tests of its own. Its tables are trades and refunds.
func Options(t *testing.T) sink.Options {
	s := &spec.Sink{Name: "copy", Tables: []string{trades, refunds}, Into: "{table}"}
	capture := &spec.Capture{Name: fmt.Sprint("suite", captures.Add(1)), State: t.TempDir(), Sinks: []*spec.Sink{s}}
	for _, name := range s.Tables {
		capture.Tables = append(capture.Tables, &spec.Table{Name: name, From: []string{"pay." + name}, Sources: []string{"east", "west"}, Partitions: 2})
	}
	return sink.Options{Resolver: &connect.Resolver{}, Capture: capture, Spec: s}
}

// Run runs the suite.
func Run(t *testing.T, h Harness) {
	for _, test := range []struct {
		name string
		run  func(*trial)
	}{
		{"values", awkwardValues},
		{"keys", awkwardKeys},
		{"names", awkwardNames},
		{"operations", operations},
		{"columns", alteredColumns},
		{"truncation", truncation},
		{"resuming", resuming},
		{"fencing", fencing},
		{"safe points", safePoints},
		{"repair", repair},
		{"random history", randomHistory},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newTrial(t, h)) })
	}
}
