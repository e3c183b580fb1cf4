package roundstest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// Input is the table that is not captured.
const Input = "posted"

// Tables are all that a world has.
var Tables = []string{"a", "b", Input}

// source stands in for a capture and an input.
type source struct {
	// Now is the time of the last transaction.
	Now int64
	// Keys is how many rows each table may have.
	Keys int
	// Written is every change, in order.
	Written []change.Change

	capturing, posting bus.Writer
	rows               map[string]change.Row // by key, which starts with the table
	widths             map[string]int
}

func (w *World) openSource() {
	w.Now, w.Keys, w.rows, w.widths = time.Now().Add(-time.Hour).UnixMicro(), 100, map[string]change.Row{}, map[string]int{Input: 1}
	w.Widen("a", 4)
	w.Widen("b", 1)
	var err error
	w.capturing, err = w.Capture.Bus.Claim(w.Ctx, "source")
	w.Must(err)
	w.posting, err = w.Bus.Claim(w.Ctx, "input")
	w.Must(err)
	for _, table := range Tables {
		w.Commit(table, &bus.Batch{Notes: map[string][]byte{Schema(table).ID().Note(): Schema(table).Stored()}})
	}
	w.Model("a", "b")
}

// Model tells the schemas of only some captured tables.
func (w *World) Model(tables ...string) {
	var batch bus.Batch
	models := state.Models{}
	for _, table := range tables {
		models[table] = state.Model{Schema: Schema(table).ID()}
	}
	state.Modelled.Put(&batch, "", &models)
	w.Commit("a", &batch)
}

// Widen gives a captured table more partitions.
func (w *World) Widen(table string, partitions int) {
	w.Must(w.Capture.Bus.Prepare(w.Ctx, table, partitions))
	w.widths[table] = partitions
}

// Commit writes to a table's bus.
func (w *World) Commit(table string, batch *bus.Batch) {
	if table == Input {
		w.Must(w.posting.Commit(w.Ctx, batch))
	} else {
		w.Must(w.capturing.Commit(w.Ctx, batch))
	}
}

func streamOf(table string) string {
	if table == Input {
		return board.InputStream(table)
	}
	return table
}

// Safe raises some tables' safe points past all that has been written, and returns the time.
func (w *World) Safe(tables ...string) int64 {
	w.Now += 1000
	for _, table := range tables {
		w.Commit(table, &bus.Batch{Safe: map[string]int64{streamOf(table): w.Now}})
	}
	return w.Now
}

// Write commits some transactions, each of some changes to random rows.
func (w *World) Write(table string, transactions, size int) {
	var changes []change.Change
	schema := Schema(table)
	for range transactions {
		w.Now += 1000
		for seq := range size {
			key := fmt.Sprint(table, w.Random.IntN(w.Keys))
			before, after := w.rows[key], jobtest.Row(key, fmt.Sprint(w.Now, ".", seq))
			if w.rows[key] = after; before != nil && w.Random.IntN(5) == 0 {
				after = nil
				delete(w.rows, key)
			}
			changes = append(changes, jobtest.Change(schema, w.Now, int64(seq), before, after))
		}
	}
	w.publish(table, changes)
}

// Snapshot commits every row of a table again, each at a time of its own.
func (w *World) Snapshot(table string) {
	var changes []change.Change
	for _, key := range slices.Sorted(maps.Keys(w.rows)) {
		if strings.HasPrefix(key, table) {
			w.Now += 1000
			c := jobtest.Change(Schema(table), w.Now, 0, nil, w.rows[key])
			c.Op = change.Read
			changes = append(changes, c)
		}
	}
	w.publish(table, changes)
}

// publish scatters the changes, and ties some together across partitions, since rounds must go by time alone.
func (w *World) publish(table string, changes []change.Change) {
	var batch bus.Batch
	tied := w.Random.IntN(4) == 0
	for i := range changes {
		r := bus.Record{Stream: streamOf(table), Partition: w.Random.Int32N(int32(w.widths[table])), Time: changes[i].Time, Value: changes[i].AppendStored(nil)}
		if tied && i == len(changes)/2+1 {
			r.Order = bus.Follows
		}
		batch.Records = append(batch.Records, r)
	}
	w.Written = append(w.Written, changes...)
	w.Commit(table, &batch)
}

// Churn writes a little to each table, and makes some of them safe.
func (w *World) Churn() {
	for _, table := range Tables {
		w.Write(table, 1+w.Random.IntN(10), 1+w.Random.IntN(20))
		if w.Random.IntN(3) > 0 {
			w.Safe(table)
		}
	}
}
