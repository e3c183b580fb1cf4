package story

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/recon/result"
)

// use says which pass used a row up: its index plus one, or 0 if none did.
type use uint16

const (
	asBreak  use = 1 << 15 // it paired, but failed agree
	leftOver use = 1 << 14 // it is optional, and no pass used it
	held     use = 1 << 13 // the books kept it out of every pass
)

func (u use) pass() int { return int(u&^(asBreak|leftOver|held)) - 1 }

// books are a side's cleaned rows, each with its use.
type books struct {
	*replay.Side // nil if the inputs have changed
	teller       *teller
	uses         *exchange.Heap
	blobs, sizes []int // by range
}

// markUsed finds in the result which pass used each row.
func (t *teller) markUsed(ctx context.Context) error {
	passes := map[string]use{}
	for i, p := range t.run.Plan.Passes {
		passes[p.Name] = use(i + 1)
	}
	sets := [2]*exchange.Ordered{t.books[0].NewOrdered("used"), t.books[1].NewOrdered("used")}
	err := t.eachListing(ctx, func(l *listing) {
		u := passes[result.Unguarded(l.cells[0])]
		if l.state == unmatched {
			u = t.useOfBreak(l.cells[1], result.Unguarded(l.cells[3]))
		}
		for name := range strings.SplitSeq(l.records, " ") {
			if order, ok := t.books[l.side].Names.Order(name); ok && u != 0 {
				sets[l.side].Add(0, exchange.Position{Order: order, Second: int64(u)}, nil)
			}
		}
	}, matched, unmatched)
	if err != nil {
		return err
	}
	if err := t.run.Store.Flush(); err != nil {
		return err
	}
	for side, b := range t.books {
		b.uses, b.blobs, b.sizes = t.run.Store.NewHeap(), make([]int, b.Ranges()), make([]int, b.Ranges())
		err = t.run.Parallel(b.Ranges(), func(w *replay.Worker, p int) {
			var blob []byte
			used := sets[side].Sort(p, &w.Reader, w.Sorter)
			b.Rows(w, p, func(rows *column.Batch) {
				if at := len(blob); rows.Len > 0 {
					blob = append(blob, make([]byte, 2*rows.Len)...)
					for i := 0; b.Program.HasOptional() && i < rows.Len; i++ {
						if !rows.Cols[b.Program.Optional].IsNull(i) {
							binary.LittleEndian.PutUint16(blob[at+2*i:], uint16(leftOver))
						}
					}
					for i, found := range used.Join(b.orders(rows)) {
						binary.LittleEndian.PutUint16(blob[at+2*i:], uint16(used.At(found).Position().Second))
					}
				}
			})
			b.blobs[p], b.sizes[p] = b.uses.Put(w.ID, blob), len(blob)
		})
	}
	return err
}

// useOfBreak tells a break that was held, or that paired on a pass's where. Its detail then starts with a condition of agree.
func (t *teller) useOfBreak(reason, detail string) use {
	if replay.IsHeld(reason, detail) {
		return held
	}
	for i, p := range t.run.Plan.Passes {
		if len(p.Agree) == 0 || reason != "differs" {
			continue
		}
		rest, ok := strings.CutPrefix(detail, report.PassLabel(p.Name)+": ")
		starts := func(c *plan.Condition) bool { return rest == c.Text || strings.HasPrefix(rest, c.Text+" (") }
		if ok && slices.ContainsFunc(p.Agree, starts) && !slices.ContainsFunc(p.Where, starts) {
			return use(i+1) | asBreak
		}
	}
	return 0
}

func (b *books) orders(rows *column.Batch) []int64 { return rows.Cols[b.Program.Order].Ints[:rows.Len] }

// block is some cleaned rows. It lasts until the next.
type block struct {
	*column.Batch
	worker *replay.Worker
	orders []int64
	uses   []byte
	all    []int32
}

func (b *block) use(i int32) use { return use(binary.LittleEndian.Uint16(b.uses[2*i:])) }

// scan visits the rows in file order: all of them, or at least those of some orders. A failure is left in the store.
func (b *books) scan(visit func(*block), orders ...int64) {
	wanted := make([]bool, b.Ranges())
	for _, order := range orders {
		wanted[b.Range(order)] = true
	}
	run := b.teller.run
	_ = run.Parallel(1, func(w *replay.Worker, _ int) {
		var arena column.Arena
		rows := block{worker: w}
		for p := 0; p < b.Ranges() && run.Store.Err() == nil; p++ {
			if b.sizes[p] == 0 || orders != nil && !wanted[p] {
				continue
			}
			arena.Reset()
			rows.uses = b.uses.Get(b.blobs[p], 0, b.sizes[p], &arena)
			b.Rows(w, p, func(batch *column.Batch) {
				if batch.Len > 0 {
					rows.Batch, rows.orders, rows.all = batch, b.orders(batch), column.AllRows(rows.all, batch.Len)
					visit(&rows)
					b.teller.eval.Reset()
					rows.uses = rows.uses[2*batch.Len:]
				}
			})
		}
	})
}
