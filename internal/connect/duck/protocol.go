package duck

import "encoding/binary"

// What the package engine shares with this one.
const (
	// BriefVariable is in the environment of a process that is to be an owner, and holds a Brief.
	BriefVariable = "TIEOUT_DUCKDB_OWNER"
	// Ready is the line that an owner prints once it listens. Any other says why it will not.
	Ready      = "ready\n"
	SocketName = "socket"
	// Catalogue is the file's name in SQL. Its own could be taken for a schema's.
	Catalogue = "tieout_file"
	// Format is that of requests and replies, which are gobs.
	Format = 1
)

// Linked is set by the package engine.
var Linked bool

// Brief is what an owner is started with. It keeps its socket and scratch files in Folder.
type Brief struct {
	Path, Folder string
	ReadOnly     bool
	Memory       int64
	// Confined has it last for as long as somebody has a claim on it, and not just for as long as its parent.
	Confined bool
}

// Request is a statement, or else a lock to seize, or else a ping.
type Request struct {
	Format int
	SQL    string
	Args   []any
	Claim  int
	// Query asks for rows. Rows are for a statement that reads appended_data.
	Query bool
	Rows  *Rows
	Lock  string
	// Patient waits for the holder of Lock, and does not end it.
	Patient bool
}

// The changes to a session's claim on a confined owner. One that is not given up ends with the session.
const (
	Stake = iota + 1
	// Inherit stakes a claim in place of the one that the owner's parent has from the start.
	Inherit
	// GiveUp is answered only if others have claims. Otherwise the owner hangs up, once it has closed the file.
	GiveUp
)

// Reply answers a request. A query has several, and all but the last have More.
type Reply struct {
	Err      *Error
	Affected int64
	Columns  []string
	Rows     Rows
	More     bool
}

// Error is a refusal by DuckDB.
type Error struct {
	// Class is its first words, such as Conversion or Catalog. For rows that the appender refuses it is Appender.
	Class, Message string
}

func (e *Error) Error() string { return e.Message }

// Rows are values in bulk. As the only argument of a statement they go through DuckDB's appender: the statement
// reads them from appended_data, as col1, col2 and so on, and may be run for a part of them at a time.
type Rows struct {
	// Binary says, for each column, that it is a BLOB and not a VARCHAR.
	Binary []bool
	Packed []byte
}

// Add adds the next value, which is null if it is nil.
func (r *Rows) Add(value []byte) {
	if value == nil {
		r.Packed = append(r.Packed, 0)
		return
	}
	r.Packed = append(binary.AppendUvarint(r.Packed, uint64(len(value))+1), value...)
}

// Take removes the first value, and returns it.
func (r *Rows) Take() (value []byte) {
	length, used := binary.Uvarint(r.Packed)
	if r.Packed = r.Packed[used:]; length > 0 {
		value, r.Packed = r.Packed[:length-1:length-1], r.Packed[length-1:]
	}
	return value
}
