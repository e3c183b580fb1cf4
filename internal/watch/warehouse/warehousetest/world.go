// Package warehousetest is the suite that every kind of warehouse passes. It stands in for a watch's rounds, on a real journal.
package warehousetest

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
	"github.com/tieout/tieout/internal/watch/warehouse"
)

// Target is an empty warehouse.
type Target struct {
	// Kind is duckdb, postgres, mysql or mariadb. Address is as a watch's file gives it.
	Kind, Address string
	DB            *sql.DB
}

// World is some outputs, their bus, and a warehouse that is to follow them.
type World struct {
	*testing.T
	Target
	// Settings are more of the warehouse's.
	Settings string
	// Restated counts the orders that were obeyed.
	Restated int

	board   *board.Board
	writer  bus.Writer
	schemas map[string]*change.Schema
	rows    map[string]map[string]change.Change
	now     int64
	through int64
}

// NewWorld has outputs of these schemas, which are empty.
func NewWorld(t *testing.T, target Target, schemas ...*change.Schema) *World {
	w := &World{T: t, Target: target, schemas: map[string]*change.Schema{}, rows: map[string]map[string]change.Change{}, now: 1_796_029_200_000_000}
	for _, s := range schemas {
		w.schemas[s.Table], w.rows[s.Table] = s, map[string]change.Change{}
	}
	w.NewBus()
	return w
}

// Must fails the test at an error.
func (w *World) Must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *World) file(dir string) *spec.Watch {
	text := fmt.Sprintf("warehouses:\n  main: {url: %q, every: 10ms, %s}\nwide:\n", w.Address, w.Settings)
	for _, table := range slices.Sorted(maps.Keys(w.schemas)) {
		text += "  " + table + ": {}\n"
	}
	file, err := spec.Parse(filepath.Join(dir, "shop.yaml"), []byte(text), plan.Args{})
	w.Must(err)
	return file
}

// NewBus has the outputs go on in a journal that has none of their past.
func (w *World) NewBus() {
	b, err := board.Open(w.Context(), &connect.Resolver{}, w.file(w.TempDir()), slog.New(slog.DiscardHandler))
	w.Must(err)
	w.Cleanup(b.Close)
	for table := range w.schemas {
		w.Must(b.Bus.Prepare(w.Context(), table, 1))
	}
	w.board = b
	w.writer, err = b.Bus.Claim(w.Context(), "rounds")
	w.Must(err)
}

// Owner is a loader that is running.
type Owner struct {
	cancel context.CancelFunc
	ended  chan struct{}
	err    error
}

// Start starts a loader, whether or not another is running.
func (w *World) Start() *Owner {
	file := w.file(filepath.Dir(w.board.Watch.File))
	duty := warehouse.Read(file).Duties[0]
	w.Must(file.Err())
	ctx, cancel := context.WithCancel(w.Context())
	o, b := &Owner{cancel: cancel, ended: make(chan struct{})}, w.board
	go func() {
		defer close(o.ended)
		o.err = duty.Run(ctx, b)
	}()
	w.Cleanup(o.Kill)
	return o
}

// Kill cuts a loader off, wherever it is.
func (o *Owner) Kill() {
	o.cancel()
	<-o.ended
}

// Wait returns the error with which a loader ends.
func (o *Owner) Wait() error {
	<-o.ended
	return o.err
}

// Put returns the change that gives a row these values.
func Put(s *change.Schema, values ...string) change.Change {
	return jobtest.Change(s, 0, 0, nil, jobtest.Row(values...))
}

// Round publishes some changes, and a safe point behind them if it is whole.
func (w *World) Round(whole bool, changes ...change.Change) { w.publish(&bus.Batch{}, whole, changes) }

func (w *World) publish(batch *bus.Batch, whole bool, changes []change.Change) {
	w.now++
	for _, c := range changes {
		table := c.Schema.Table
		c.Time, w.schemas[table] = w.now, c.Schema
		batch.Records = append(batch.Records, bus.Record{Stream: table, Time: c.Time, Value: c.AppendStored(nil)})
		switch c.Op {
		case change.Truncate:
			origins := c.Origins()
			maps.DeleteFunc(w.rows[table], func(_ string, row change.Change) bool { return origins == nil || slices.Contains(origins, row.Origin) })
		case change.Delete:
			delete(w.rows[table], string(c.Identity(nil)))
		default:
			w.rows[table][string(c.Identity(nil))] = c
		}
	}
	if whole {
		w.through, batch.Safe = w.now, map[string]int64{}
	}
	for table, s := range w.schemas {
		board.Tables.Put(batch, table, &board.Table{Schema: s.ID()})
		if batch.Notes[s.ID().Note()] = s.Stored(); whole {
			batch.Safe[table] = w.now
		}
	}
	board.Progressed.Put(batch, "", &board.Progress{Through: w.through, Emitted: w.now})
	w.Must(w.writer.Commit(w.Context(), batch))
}

// Obey restates what has been asked for, in two rounds. It is for a moment between transactions.
func (w *World) Obey() {
	w.Must(w.board.Bus.Sync(w.Context()))
	orders, err := board.Orders.All(w.board.View)
	w.Must(err)
	for id, order := range orders {
		var reads []change.Change
		for _, c := range w.rows[strings.TrimPrefix(order.Job, "wide/")] {
			c.Op, c.Before = change.Read, nil
			reads = append(reads, c)
		}
		w.Round(false, reads[:len(reads)/2]...)
		var batch bus.Batch
		board.Done(&batch, id)
		w.publish(&batch, false, reads[len(reads)/2:])
		w.Restated++
	}
}

// Run keeps rounds going until the warehouse has all that was published, or the loader ends.
func (w *World) Run(o *Owner) error {
	w.Helper()
	wanted := time.UnixMicro(w.now + 1).UTC().Format("2006-01-02 15:04:05.000000")
	patience := time.After(time.Minute)
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		w.Obey()
		w.Round(true)
		select {
		case <-o.ended:
			return o.err
		case <-patience:
			w.Fatal("the warehouse does not catch up")
		case <-time.After(pause): // no database tells of another session's commit
		}
		if w.DB.QueryRow("select 1 from tieout_loads where safe_point >= '"+wanted+"'").Scan(new(int)) == nil {
			return nil
		}
	}
}

// Settle is Run for a loader that must not end.
func (w *World) Settle(o *Owner) {
	w.Helper()
	w.Must(w.Run(o))
}

// Stops is Run for one that must, with these words.
func (w *World) Stops(o *Owner, words ...string) {
	w.Helper()
	err := w.Run(o)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			w.Fatalf("it should stop with %q, and gave: %v", word, err)
		}
	}
}

// SQL gives a statement the database's own quotes.
func (w *World) SQL(statement string) string {
	if w.Kind == "mysql" || w.Kind == "mariadb" {
		return strings.ReplaceAll(statement, `"`, "`")
	}
	return statement
}

// Exec runs a statement.
func (w *World) Exec(statement string) {
	w.Helper()
	_, err := w.DB.Exec(w.SQL(statement))
	w.Must(err)
}

// Expect compares a query's rows, in any order, each with bars between its values.
func (w *World) Expect(query string, want ...string) {
	w.Helper()
	rows, err := w.DB.Query(w.SQL(query))
	w.Must(err)
	columns, _ := rows.Columns()
	var got []string
	for values := make([]any, len(columns)); rows.Next(); {
		for i := range values {
			values[i] = new(sql.NullString)
		}
		w.Must(rows.Scan(values...))
		var line []string
		for _, v := range values {
			if line = append(line, v.(*sql.NullString).String); !v.(*sql.NullString).Valid {
				line[len(line)-1] = jobtest.Null
			}
		}
		got = append(got, strings.Join(line, "|"))
	}
	w.Must(rows.Err())
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Fatalf("%s\ngives %.2000s\nand not %.2000s", query, fmt.Sprintf("%q", got), fmt.Sprintf("%q", want))
	}
}

// Agrees compares every table with its output. It is for integers, decimals and text.
func (w *World) Agrees() {
	w.Helper()
	for table, s := range w.schemas {
		var names, want []string
		for _, c := range s.Columns {
			names = append(names, `"`+c.Name+`"`)
		}
		for _, c := range w.rows[table] {
			var line []string
			for _, cell := range c.After.Cells(nil) {
				if line = append(line, string(cell)); cell == nil {
					line[len(line)-1] = jobtest.Null
				}
			}
			want = append(want, strings.Join(line, "|"))
		}
		for i, c := range s.Columns {
			if c.Kind == change.Decimal {
				names[i] = w.AsText(names[i])
			}
		}
		w.Expect("select "+strings.Join(names, ", ")+` from "`+table+`"`, want...)
	}
}

// AsText casts an expression.
func (w *World) AsText(expression string) string {
	if w.Kind == "mysql" || w.Kind == "mariadb" {
		return "cast(" + expression + " as char)"
	}
	return "cast(" + expression + " as text)"
}
