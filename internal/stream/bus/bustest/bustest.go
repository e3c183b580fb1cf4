// Package bustest holds every bus to one contract.
package bustest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

// Subject is an empty bus.
type Subject struct {
	// Open opens it as one more process would.
	Open func(ctx context.Context) (bus.Bus, error)
	// Expire removes all that a stream holds now, as retention would.
	Expire func(ctx context.Context, stream string) error
}

// Run runs the whole suite, each test on a new subject.
func Run(t *testing.T, subject func(*testing.T) Subject) {
	for name, test := range map[string]func(*Bench){
		"records come back as they went in":         testRecords,
		"a refused commit leaves nothing":           testRefusal,
		"a commit that is cut short is all or none": testAtomicity,
		"a claim fences":                            testFencing,
		"notes":                                     testNotes,
		"the notes of a commit appear together":     testNotesTogether,
		"starts":                                    testStarts,
		"a stream is waited for":                    testLateStream,
		"new partitions":                            testGrowth,
		"expiry":                                    testExpiry,
		"a slow reader":                             testSlowReader,
		"closing":                                   testClosing,
		"random work":                               testRandom,
		"another bus's position":                    func(b *Bench) { testForeignPosition(b, NewBench(b.T, subject(b.T))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(NewBench(t, subject(t)))
		})
	}
}

// Bench is a subject that two processes have opened. Its methods fail the test on any error.
type Bench struct {
	*testing.T
	Subject
	// Ctx ends if the test hangs.
	Ctx         context.Context
	Here, There bus.Bus
}

// NewBench opens a subject until the end of the test.
func NewBench(t *testing.T, s Subject) *Bench {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	b := &Bench{T: t, Subject: s, Ctx: ctx}
	b.Here, b.There = b.open(), b.open()
	return b
}

func (b *Bench) open() bus.Bus {
	b.Helper()
	opened, err := b.Open(b.Ctx)
	b.Must(err)
	b.Cleanup(opened.Close)
	return opened
}

// Must ends the test if there is an error.
func (b *Bench) Must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// Writer prepares the stream t, and claims a name here.
func (b *Bench) Writer(name string, partitions int) bus.Writer {
	b.Helper()
	b.Must(b.Here.Prepare(b.Ctx, "t", partitions))
	return b.claim(b.Here, name)
}

func (b *Bench) claim(on bus.Bus, name string) bus.Writer {
	b.Helper()
	w, err := on.Claim(b.Ctx, name)
	b.Must(err)
	b.Cleanup(w.Close)
	return w
}

// Reader reads there, from the stream t unless told otherwise.
func (b *Bench) Reader(from bus.Start) bus.Reader {
	b.Helper()
	if from.Streams == nil {
		from.Streams = []string{"t"}
	}
	r, err := b.There.Read(b.Ctx, from)
	b.Must(err)
	b.Cleanup(r.Close)
	return r
}

// Commit commits values to partition 0 of t, and a safe point that is also their time.
func (b *Bench) Commit(w bus.Writer, safe int64, values ...string) {
	b.Helper()
	b.Must(w.Commit(b.Ctx, batchOf(safe, values...)))
}

func batchOf(safe int64, values ...string) *bus.Batch {
	batch := &bus.Batch{Safe: map[string]int64{"t": safe}}
	for _, value := range values {
		batch.Records = append(batch.Records, bus.Record{Stream: "t", Time: safe, Value: []byte(value)})
	}
	return batch
}

// Until returns what a reader delivers up to a safe point of t.
func (b *Bench) Until(r bus.Reader, safe int64) (records []bus.Record) {
	b.Helper()
	for {
		d, err := r.Next(b.Ctx)
		b.Must(err)
		if records = append(records, d.Records...); d.Safe["t"] >= safe {
			return records
		}
	}
}

// Expect checks the values that a reader delivers up to a safe point of t.
func (b *Bench) Expect(r bus.Reader, safe int64, want ...string) {
	b.Helper()
	var got []string
	for _, record := range b.Until(r, safe) {
		got = append(got, string(record.Value))
	}
	if !slices.Equal(got, want) {
		b.Fatalf("up to %d the reader got %q, want %q", safe, got, want)
	}
}

// Failure returns the error that a reader of t ends with, at its start or later, having delivered no record.
func (b *Bench) Failure(from bus.Start) error {
	b.Helper()
	from.Streams = []string{"t"}
	r, err := b.There.Read(b.Ctx, from)
	if err != nil {
		return err
	}
	defer r.Close()
	return b.End(r)
}

// End returns a reader's error, which must come before any record.
func (b *Bench) End(r bus.Reader) error {
	b.Helper()
	for {
		d, err := r.Next(b.Ctx)
		if err != nil {
			return err
		}
		if len(d.Records) > 0 {
			b.Fatalf("the reader went on, with %.40q", d.Records[0].Value)
		}
	}
}
