// Package source is what capture asks of a database, or of somebody else's stream.
//
// A source decodes and resumes. Timing, routing, snapshots and cut-overs are capture's.
// An error that is a *Stop needs a person; after any other, capture opens the source again.
// No error holds a secret.
package source

import (
	"context"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Options is what a source is opened with.
type Options struct {
	Resolver *connect.Resolver
	// Capture is the name of the whole capture. With the source's own, it names slots, publications and markers.
	Capture string
	Spec    *spec.Source
	// Wanted reports whether a physical table is captured. The others cost as little as can be.
	Wanted func(Name) bool
	// Keyed, if it is set, reports whether the file names a physical table's key, in place of its primary key.
	Keyed func(Name) bool
	// Scratch is a folder for what does not fit in memory.
	Scratch string
}

// Name is a physical table. Space is a database in MySQL, and a schema in PostgreSQL and Oracle.
type Name struct{ Space, Table string }

func (n Name) String() string { return n.Space + "." + n.Table }

// Table is the shape of a physical table at one moment. It never changes once it is handed over.
// The catalogue and the log give equal Columns for a table that has not been altered.
type Table struct {
	Name
	Columns []change.Column
	// Key names the columns of the primary key. The log may leave it out; the catalogue does not.
	Key []string
	// ID, if the source has one, differs when a table is dropped and another takes its name, or
	// when its rows have changed in some other way that the log leaves out. The log need not give it.
	ID string
	// Warning names writes that will not reach the log, such as those of a cascade, and the mend.
	Warning string
}

// Position is a place between two transactions, as text that only its kind of source can read.
type Position string

// Source is a log of committed changes. Ack, and the methods of Database, may be called while Follow runs.
type Source interface {
	// Start returns the place from which a new capture follows, and makes sure that the log is kept from there.
	Start(ctx context.Context) (Position, error)
	// Follow hands over what was committed after a position, until an error or the end of the context.
	Follow(ctx context.Context, after Position, to Receiver) error
	// Ack says that nothing up to a position will be asked for again. It does not block.
	Ack(Position)
	Close()
}

// Database is a source that can be written to and read from, and whose log is in commit order.
// Opening one changes nothing on the server, and takes nothing from a capture that is running.
type Database interface {
	Source
	// Tables lists the wanted tables as they are now.
	Tables(ctx context.Context) ([]*Table, error)
	// Announces reports whether the log says Altered or Replaced of all that Tables can show. If not, Tables is called at each heartbeat.
	Announces() bool
	// Include makes sure that, from its return, each write to these tables reaches the log with whole images.
	Include(ctx context.Context, tables []*Table) error
	// Mark commits a transaction that reaches Receiver.Marker, with a payload of up to 16 KiB of
	// text. It works from any process once Start has been called in one.
	Mark(ctx context.Context, payload string) error
	// Read returns rows of one table from one consistent view, without locking it. That view
	// holds every transaction that is in the log before a marker whose Mark has returned.
	Read(ctx context.Context, r Range) (*Chunk, error)
	// Retained returns the bytes of log that the server keeps beyond a position.
	Retained(ctx context.Context, after Position) (int64, error)
	// Check tests the server's settings, the user's grants and the wanted tables. It changes nothing.
	Check(ctx context.Context) ([]Finding, error)
	// Release gives up what Start made the server keep, if that is still there.
	Release(ctx context.Context) error
}

// Receiver hears of each transaction in turn: Begin, what it did, and Commit. That includes
// transactions that touched no wanted table. Rows are the receiver's only during the call.
// Follow returns a receiver's error as it is.
type Receiver interface {
	Begin(Txn) error
	// Row is an insert if before is empty, a delete if after is, and else an update. Images are whole.
	// An unaltered table is the same pointer each time.
	Row(t *Table, before, after change.Row) error
	Truncate(Name) error
	// Altered says that the columns of wanted tables may have changed, or that there may be a new one.
	Altered() error
	// Replaced says that a table's rows changed in a way that the log does not spell out: it was dropped or
	// renamed, another took its name, or a partition of it was dropped, truncated or exchanged.
	Replaced(Name) error
	// Rewritten says that old rows may have other values in a column, or in any if it is "", though it may look as it did.
	Rewritten(table Name, column string) error
	// Marker is the payload of a Mark for this capture and source.
	Marker(payload string) error
	Commit(Position) error
	// Through is for a source that is no Database, whose transactions may come out of the order of their
	// commit times. Between transactions, it says that all which were committed up to a time have been handed over.
	Through(time int64, at Position) error
}

// Txn is a committed transaction. If Follow is called again, it has the same ID and
// gives each table the same rows in the same order, on a replica too.
type Txn struct {
	ID        string
	Position  string // for people: where it is in the log
	Committed int64  // microseconds since 1970
}

// Range asks for rows in the database's order of some columns, which are unique together.
type Range struct {
	Name Name
	Key  []string
	// After is the key of the last row read, or empty for the first.
	After change.Row
	// Keys, if there are any, asks for just these rows, and then there are no limits.
	Keys []change.Row
	// The chunk ends after Rows, or with the row that takes it past Bytes.
	Rows, Bytes int
}

// Chunk is what a Range found. It belongs to the caller.
type Chunk struct {
	Table *Table // nil if there is no such table any more
	Rows  []change.Row
	Last  bool // no rows follow
}

// Finding is one thing that Check tested.
type Finding struct {
	Subject string `json:"subject"`
	Problem string `json:"problem,omitempty"` // "" if all is well
	Warning bool   `json:"warning,omitempty"` // capture can run in spite of it
	// Statements mend it. A line that starts with -- says what no statement can do.
	Statements []string `json:"statements,omitempty"`
}

// Stop is a fault that trying again will not mend. The source goes no further, so nothing is skipped.
type Stop struct{ Fault fault.Error }

// Stopped returns a *Stop.
func Stopped(problem, mend string) error {
	return &Stop{fault.Error{Problem: strings.TrimSpace(problem), Mend: mend}}
}

func (s *Stop) Error() string { return s.Fault.Error() }
func (s *Stop) Unwrap() error { return &s.Fault }

// Resync is the mend for a log that no longer holds what a source needs.
func Resync(source string) string {
	return "to go on from the end of the log, with a new snapshot in place of the changes that are gone, run: tieout capture resync FILE " + source
}
