//go:build integration

package capturing

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"sync"
	"time"

	"github.com/tieout/tieout/capture"
	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
)

// witness subscribes from start to end, and holds each change and safe point to what is promised of it.
type witness struct {
	mu     sync.Mutex
	tables map[string]*seen
	counts
}

type counts struct{ changes, reads, points, resumed int }

type seen struct {
	safe time.Time
	rows readback.Table
	ids  map[string]bool
	last map[string]time.Time // of each row's changes, also after it is deleted
}

func newWitness() *witness {
	w := &witness{tables: map[string]*seen{}}
	for _, name := range tables {
		w.tables[name] = &seen{rows: readback.Table{}, ids: map[string]bool{}, last: map[string]time.Time{}}
	}
	return w
}

// watch goes on from its position whenever its subscription fails, as a consumer would. It returns a broken promise.
func (w *witness) watch(ctx context.Context, client *capture.Client) error {
	from := capture.Start{Since: time.Unix(0, 0)}
	for {
		s, err := client.Subscribe(ctx, from)
		for err == nil {
			var b *capture.Batch
			if b, err = s.Next(ctx); err != nil {
				s.Close()
			} else if broken := w.take(b); broken != nil {
				s.Close()
				return broken
			} else {
				from.Position = b.Position
			}
		}
		if errors.Is(err, capture.ErrExpired) {
			return err
		}
		if fleet.Pause(ctx, time.Second) != nil {
			return nil
		}
		log.Printf("the subscriber goes on after: %v", err)
		w.mu.Lock()
		w.resumed++
		w.mu.Unlock()
	}
}

func (w *witness) take(b *capture.Batch) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range b.Changes {
		if err := w.change(c); err != nil {
			text, _ := c.MarshalJSON()
			return fmt.Errorf("the subscriber got a change that %w:\n%.1500s", err, text)
		}
	}
	for table, safe := range b.Safe {
		t := w.tables[table]
		if safe.Before(t.safe) {
			return fmt.Errorf("the safe point of %s went back from %v to %v", table, t.safe, safe)
		}
		t.safe, w.points = safe, w.points+1
	}
	return nil
}

func (w *witness) change(c capture.Change) error {
	key, _ := c.Key().Get("id")
	t, id := w.tables[c.Table()], identity(c.Namespace(), key.Text)
	last, known := t.last[id]
	switch held := t.rows[id]; {
	case !c.Time().After(t.safe):
		return fmt.Errorf("is at or behind the safe point %v", t.safe)
	case t.ids[c.ID()]:
		return errors.New("it has had before")
	case c.Op() == capture.Truncate:
		return errors.New("truncates, as no write did")
	case c.Time().Before(last):
		return fmt.Errorf("is timed before the row's last one, at %v", last)
	// Each change starts from what the one before it left, so none was lost or overtaken in between.
	case c.Op() == capture.Read:
		if w.reads++; known && !follows(held, c.After()) {
			return fmt.Errorf("reads a row that was last %v", held)
		}
	case (known || !t.safe.IsZero()) && !follows(held, c.Before()):
		return fmt.Errorf("does not follow from the row, which was %v", held)
	}
	t.ids[c.ID()], t.last[id], w.changes = true, c.Time(), w.changes+1
	if t.rows[id] = valuesOf(c.After()); c.Op() == capture.Delete {
		delete(t.rows, id)
	}
	return nil
}

// follows reports whether an image is the row as it was last seen, but for the default of a column that was added since.
func follows(held readback.Row, image capture.Row) bool {
	row := valuesOf(image)
	if held["fee"] == "" && row["fee"] == usualFee {
		delete(row, "fee")
	}
	return maps.Equal(held, row)
}

func valuesOf(r capture.Row) readback.Row {
	row := readback.Row{}
	for v := range r.Values() {
		if !v.Null {
			row[v.Column] = v.Text
		}
	}
	return row
}

func (w *witness) counted() counts {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counts
}

// safe returns the least of the tables' safe points.
func (w *witness) safe() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	a, b := w.tables[trades].safe, w.tables[orders].safe
	if a.Before(b) {
		return a
	}
	return b
}

func (w *witness) contents(_ context.Context, table string) (readback.Table, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.tables[table].rows), nil
}

func (w *witness) idsOf(table string) map[string]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.tables[table].ids)
}
