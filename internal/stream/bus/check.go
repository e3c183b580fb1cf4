package bus

import (
	"errors"
	"fmt"

	"github.com/tieout/tieout/internal/fault"
)

// MaxRecord is the most bytes in the key and value of one record or note.
const MaxRecord = 64 << 20

// ErrClosed is a call on a bus that has been closed.
var ErrClosed = errors.New("the bus is closed")

// Check is for a bus, which refuses a batch that no bus can carry before it stores any of it.
func (b *Batch) Check() error {
	for i := range b.Records {
		switch r := &b.Records[i]; {
		case len(r.Key)+len(r.Value) > MaxRecord:
			return &fault.Error{
				Problem: fmt.Sprintf("table %s: a change takes %d bytes, and the most is %d MiB", r.Stream, len(r.Key)+len(r.Value), MaxRecord>>20),
				Mend:    "leave its largest column out with omit:",
			}
		case r.Partition < 0:
			return NoPartition(r.Stream, r.Partition)
		case r.Order == Follows && (i == 0 || b.Records[i-1].Stream != r.Stream):
			return fmt.Errorf("record %d of a commit follows no record of stream %s", i, r.Stream)
		}
	}
	for key, value := range b.Notes {
		if key == "" || len(key)+len(value) > MaxRecord {
			return fmt.Errorf("note %s of %d bytes must have a key, and at most %d MiB", fault.Quote(key), len(value), MaxRecord>>20)
		}
	}
	return nil
}

// NoPartition is a commit to a stream or a partition that Prepare has not made.
func NoPartition(stream string, partition int32) error {
	return fmt.Errorf("partition %d of stream %s has not been prepared", partition, stream)
}

// Fenced is the error of a writer whose name has been claimed since.
func Fenced(name string) error { return fmt.Errorf("%s: %w", name, ErrFenced) }

// Expired is the error of a reader that cannot go on without a gap.
func Expired(place, problem string) error {
	return &fault.Error{
		Place: fault.Place{File: place}, Problem: problem, Cause: ErrExpired,
		Mend: "start this consumer afresh from a time that is still kept, take a new snapshot if it needs every row, and raise retention: if it fell behind",
	}
}
