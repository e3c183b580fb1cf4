package capture_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/sourcetest"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/status"
)

var seeds = flag.Int("seeds", 4, "how many random histories to try")

// history writes at random while connections break, processes die or are taken over, and shards move.
type history struct {
	*world
	random  *rand.Rand
	homes   []string // the shard of each group of keys
	serial  int
	written map[string]bool // amounts, each of which is written once
}

func TestRandomHistories(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			sources := []string{"a", "b", "c"}
			h := &history{world: newWorld(t, sources...), random: rand.New(rand.NewPCG(uint64(seed), 1)), written: map[string]bool{}}
			for i, name := range sources {
				var calls atomic.Int64
				h.servers[name].Clock = func() int64 { return time.Now().UnixMicro() + int64(i)*20_000 - calls.Load()%7*3_000 }
				h.servers[name].Fault = func() error {
					if calls.Add(1)%211 == 0 {
						return errors.New("the connection broke")
					}
					return nil
				}
				h.homes = append(h.homes, name+"/pay.trade")
				h.create(h.homes[i])
			}
			for range 10 {
				h.transact()
			}
			clear(h.written)
			h.start()
			h.until("started", func(s *status.Status) bool {
				return s.Sources[0].Position != "" && s.Sources[1].Position != "" && s.Sources[2].Position != ""
			})
			for range 60 {
				h.happen(sources)
			}
			h.check()
		})
	}
}

func (h *history) happen(sources []string) {
	switch h.transact(); h.random.IntN(20) {
	case 0, 1:
		h.restart()
	case 2:
		h.takeOver()
	case 3:
		h.configure(sources, func(t *spec.Table) { t.Partitions = 1 + h.random.IntN(6) })
		h.restart()
	case 4:
		h.move()
	case 5:
		h.must(h.control.Snapshot(h.ctx, []string{"trades"}))
	default: // let the capture get on a little
		seen := 0
		h.must(h.control.View.Notes.Await(h.ctx, func() (bool, error) { seen++; return seen > 3, nil }))
	}
}

// takeOver starts a process while the last is still running. That must have claimed its work, as leases would see to.
func (h *history) takeOver() {
	_, err := h.control.Now(h.ctx, h.control.Capture.Tables...)
	h.must(err)
	h.start()
	_, err = h.control.Now(h.ctx, h.control.Capture.Tables...)
	h.must(err)
}

func (h *history) key(group int) string { return strconv.Itoa(group*1000 + h.random.IntN(40)) }

func (h *history) transact() {
	group := h.random.IntN(len(h.homes))
	h.at(h.homes[group], func(tx *sourcetest.Tx, n source.Name) {
		for range 1 + h.random.IntN(30) {
			h.serial++
			key, to, amount := h.key(group), h.key(group), fmt.Sprintf("%d.00", h.serial)
			if h.random.IntN(5) == 0 {
				tx.Write(n, key, nil)
				continue
			}
			if tx.Rows(n)[to] != nil {
				key = to
			}
			tx.Write(n, key, change.RowOf(to, amount))
			h.written[amount] = true
		}
	})
}

func (h *history) move() {
	group := h.random.IntN(len(h.homes))
	h.serial++
	name, from := fmt.Sprint("move-", h.serial), h.homes[group]
	to, where := h.homes[h.random.IntN(len(h.homes))], fmt.Sprintf("id between %d and %d", group*1000, group*1000+999)
	if to == from {
		to = fmt.Sprintf("%c/pay.trade_%d", 'a'+h.random.IntN(3), h.serial)
		if !slices.Contains(slices.Delete(slices.Clone(h.homes), group, group+1), from) {
			where = ""
		}
	}
	h.must(h.begin(name, from, to, where))
	if !slices.Contains(h.homes, to) {
		h.create(to)
	}
	mirror := func(rows map[string]change.Row, into string) {
		h.at(into, func(tx *sourcetest.Tx, n source.Name) {
			for i := range 40 {
				key := strconv.Itoa(group*1000 + i)
				tx.Write(n, key, rows[key])
			}
		})
	}
	for range 2 {
		h.transact()
		mirror(h.rowsOf(from), to)
	}
	h.step(h.control.Switch, name)
	h.homes[group] = to
	h.transact()
	mirror(nil, from)
	h.step(h.control.Finish, name)
}

func (h *history) rowsOf(shard string) (rows map[string]change.Row) {
	h.at(shard, func(tx *sourcetest.Tx, n source.Name) { rows = tx.Rows(n) })
	return rows
}

// check wants the copy right, and each write since the start published exactly once.
func (h *history) check() {
	var want []string
	for _, shard := range slices.Compact(slices.Sorted(slices.Values(h.homes))) {
		for row := range maps.Values(h.rowsOf(shard)) {
			want = append(want, spell(row))
		}
	}
	h.holds(want...)
	for _, c := range h.drain() {
		if c.Op == change.Insert || c.Op == change.Update {
			amount := string(c.After.Cells(nil)[1])
			if !h.written[amount] {
				h.Fatalf("%s was published again", c.AppendJSON(nil))
			}
			delete(h.written, amount)
		}
	}
	if len(h.written) > 0 {
		h.Fatalf("never published: %v", h.written)
	}
}
