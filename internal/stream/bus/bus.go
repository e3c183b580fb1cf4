// Package bus is what stands between capture and its consumers: Kafka, or else a journal on disk.
//
// A bus has streams of records, and notes by key. A writer commits records, safe points
// and notes as one, so a source's position is stored with its changes and nothing is
// published twice. Readers never delay a writer or one another.
package bus

import (
	"context"
	"errors"
)

var (
	// ErrFenced is among the causes of a commit's error if the writer's name has been claimed since.
	ErrFenced = errors.New("another owner has taken over")
	// ErrExpired is among the causes of a reader's error if records that it should deliver are no longer kept.
	ErrExpired = errors.New("the changes are no longer kept")
)

// Bus is safe for concurrent use, and for use by several processes.
type Bus interface {
	// Prepare makes a stream if it is not there, and gives it at least some partitions.
	Prepare(ctx context.Context, stream string, partitions int) error
	// Claim returns the one writer of a name. Once it returns, no earlier writer of that name can
	// commit, and Notes shows all that they committed.
	Claim(ctx context.Context, name string) (Writer, error)
	// Notes follows what is committed, within moments, until Close.
	Notes() *Notes
	// Sync returns once Notes shows all that was committed before the call.
	Sync(ctx context.Context) error
	// Read starts a reader. A stream that is not there yet is waited for.
	Read(ctx context.Context, from Start) (Reader, error)
	Close()
}

// Writer is not for concurrent use. After an error it is of no more use, and
// only a new Claim tells whether its last commit took effect.
type Writer interface {
	// Commit stores all of a batch durably, or none of it. It keeps none of the batch's bytes.
	Commit(ctx context.Context, b *Batch) error
	Close()
}

// Batch is what one commit holds.
type Batch struct {
	Records []Record
	// Safe goes to every partition of each stream, behind all that has been committed there.
	Safe map[string]int64
	// Notes are removed by a nil value.
	Notes map[string][]byte
}

// Order says what a record is delivered after, besides those before it in its partition.
type Order uint8

const (
	Free Order = iota
	// Follows is delivered after the record before it in its batch, which is of
	// the same stream, even if that is in another partition.
	Follows
	// Barrier is delivered after all records of its stream that were committed or batched
	// before it, and before all later ones. It is delivered once, and not at all if it has no Value.
	Barrier
)

// Record is one message.
type Record struct {
	Stream    string
	Partition int32
	Order     Order
	Time      int64 // microseconds since 1970
	// Key is for other people's tools. Readers need not return it.
	Key, Value []byte
	// Offset is set by readers, for messages about a record.
	Offset int64
}

// Start says what to read, and from where.
type Start struct {
	Streams []string
	// Position is where an earlier reader got to. Since is for the streams that it does not have.
	Position Position
	// Since leaves out the records timed before it. With Beginning, it is ErrExpired if any has been lost.
	Since int64
	// Salvage delivers what the bus finds damaged as one record with no value or time, in place of an error.
	Salvage bool
	// Share, if it is set, takes the place of Position.
	Share *Share
}

// Share is one reader's part of some streams that several divide. Each record is delivered to one
// of them, in order within its partition only. The safe points are those of the reader's own records.
type Share struct {
	// Slots is the number of parts. A partition of a stream always belongs to the same one.
	Slots int
	// Positions has the reader's slots, each with where the last reader that had it got to. All of a journal's records belong to slot 0.
	Positions map[int]Position
}

// Values of Since that are not times.
const (
	Beginning = 0
	Oldest    = -1 // whatever is still kept
	Latest    = -2 // what is committed after Read returns
)

// Position is a reader's place, as text that only its bus can read. A bus refuses another's.
type Position string

// Reader is not for concurrent use.
type Reader interface {
	// Next waits until there are records or a later safe point. A delivery is a few MiB at most,
	// unless one record is larger, and belongs to the caller.
	Next(ctx context.Context) (*Delivery, error)
	// Position is the place after the last delivery, or the start before there is one.
	Position() Position
	// Abreast says whether to leave unread, for now, what has a later safe point than the least of all. It is for the reader of a Share.
	Abreast(on bool)
	Close()
}

// Delivery is some records in order, and where they leave the reader.
type Delivery struct {
	Records []Record
	// Safe has the streams whose safe point has risen: the least over its partitions,
	// which holds once Records are applied. A new reader may repeat the last one.
	Safe map[string]int64
}
