//go:build integration

package capturing

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/integration/servers"
)

// judge ends the writes, and holds everything that was delivered to what the shards have.
func (t *trial) judge(ctx context.Context) error {
	log.Print("comparing the copies with their tables, while writes go on")
	for _, sink := range []string{"postgres", "mysql", "redis", "opensearch"} {
		if err := t.fleet.Run(ctx, "capture", "verify", "FILE", "--sink", sink); err != nil {
			return err
		}
	}
	log.Print("ending the writes, and reading every sink")
	t.load.end()
	if _, err := t.recovery(ctx); err != nil {
		return err
	}
	if err := t.sinksCatchUp(ctx); err != nil {
		return err
	}
	want := map[string]readback.Table{}
	for _, table := range tables {
		var err error
		if want[table], err = truth(ctx, t.shards, table); err != nil {
			return err
		}
	}
	// A sink may hold a batch for a moment after it is given it. The look that counts is the one with no process left.
	if err := fleet.Await(ctx, time.Second, func() error { return t.compare(ctx, want) }); err != nil {
		return err
	}
	if err := t.fleet.Run(ctx, "capture", "verify", "FILE"); err != nil {
		return err
	}
	for len(t.fleet.Processes) > 0 {
		if err := t.fleet.Stop(); err != nil {
			return err
		}
	}
	if err := t.compare(ctx, want); err != nil {
		return err
	}
	if err := t.fleet.Discreet(servers.Password); err != nil {
		return err
	}
	seen := t.witness.counted()
	t.Note("writes", "%d transactions in %d shards, %d of them long; %d more rolled back", t.load.commits.Load(), len(t.shards), t.load.long.Load(), t.load.rollbacks.Load())
	t.Note("subscriber", "%d changes and %d safe points; it had to subscribe again %d times", seen.changes, seen.points, seen.resumed)
	t.Note("sinks", "%d, each with the %d trades and %d orders of the shards; the webhook had %d repeats", len(t.readers()), len(want[trades]), len(want[orders]), t.receiver.repeated())
	return nil
}

// reader reads a sink back with a client of its own, and none of the capture's code.
type reader struct {
	sink string
	read func(ctx context.Context, table string) (readback.Table, error)
}

func (t *trial) readers() []reader {
	return []reader{
		{"postgres", readCopy(t.warehouse, "public")}, {"mysql", readCopy(t.pools[t.mysql], "copied")}, {"redis", t.readValkey}, {"opensearch", t.readSearch},
		{"parquet", t.replayed(t.readLake)}, {"webhook", t.replayed(t.receiver.events)}, {"debezium", t.replayed(t.readEnvelopes)},
	}
}

func (t *trial) compare(ctx context.Context, want map[string]readback.Table) error {
	for _, r := range append(t.readers(), reader{"subscriber", t.witness.contents}) {
		for _, table := range tables {
			got, err := r.read(ctx, table)
			if err == nil {
				err = want[table].Differs(got)
			}
			if err != nil {
				return fmt.Errorf("%s, table %s: %w", r.sink, table, err)
			}
		}
	}
	return nil
}

// event is a change as a sink of changes has it.
type event struct {
	id, identity string
	after        readback.Row // nil for a delete
}

// replayed applies a sink's events in turn. They must be just those that the subscriber had, once each.
func (t *trial) replayed(read func(context.Context, string) ([]event, error)) func(context.Context, string) (readback.Table, error) {
	return func(ctx context.Context, table string) (readback.Table, error) {
		events, err := read(ctx, table)
		if err != nil {
			return nil, err
		}
		rows, due := readback.Table{}, t.witness.idsOf(table)
		for _, e := range events {
			if !due[e.id] {
				return nil, fmt.Errorf("it has the change %s twice, or the subscriber did not have it", e.id)
			}
			delete(due, e.id)
			if rows[e.identity] = e.after; e.after == nil {
				delete(rows, e.identity)
			}
		}
		for id := range due {
			return nil, fmt.Errorf("it lacks %d changes, such as %s", len(due), id)
		}
		return rows, nil
	}
}
