package engine

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/shelf"
	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
)

// worker is one goroutine's tools and figures. It keeps them for the whole run,
// so that nothing is allocated for a row.
type worker struct {
	*run
	id    int
	sheet *tally.Sheet

	readers  [2]exchange.Reader
	sorters  [2]*exchange.Sorter
	cleaner  clean.Cleaner
	matcher  match.Matcher
	comparer match.Comparer
	lister   row.Lister
	merger   row.Merger
	part     result.Part
	hand     shelf.Hand
	inHand   bool // the batch being cleaned is the hand's, and not all loaded
	repeats  exchange.Repeats

	eval     expr.Evaluator
	encoder  row.Encoder
	decoders [2]row.Decoder
	keyer    row.Keyer
	window   wire.Window
	rows     [2][]int32
	record   []byte
	text     []byte
	hashes   []uint64
	wholes   [2]whole
	lasting  lasting

	// The number of the current step, and where its leftovers go.
	step      int
	partition int
	leftovers [2]*exchange.Writer
}

func (r *run) newWorker(id int) *worker {
	w := &worker{run: r, id: id}
	w.sheet = tally.NewSheet(len(r.plan.Passes), [2]int{len(r.sides[0].program.Droppers), len(r.sides[1].program.Droppers)})
	if carry := r.options.Carry; carry != nil {
		w.lasting.watcher = carry.Watch()
	}
	w.equip()
	return w
}

// equip gives the worker new tools.
func (w *worker) equip() {
	r := w.run
	*w = worker{run: r, id: w.id, sheet: w.sheet, lasting: lasting{watcher: w.lasting.watcher}}
	w.sorters = [2]*exchange.Sorter{r.store.NewSorter(r.budget.sorter), r.store.NewSorter(r.budget.sorter)}
	layouts := [2]*row.Layout{r.sides[0].layout, r.sides[1].layout}
	w.cleaner.Sink, w.cleaner.Thrifty, w.hand.Worker = w, r.options.Tuning.Thrifty, w.id
	w.aimMatcher()
	w.matcher.Sorters = w.sorters
	w.matcher.Spare = [2]*exchange.Sorter{r.store.NewSorter(r.budget.sorter), r.store.NewSorter(r.budget.sorter)}
	w.merger.Store = r.store
	w.matcher.Pairer.Interrupted = func() bool { return r.store.Err() != nil }
	w.comparer.Plan, w.comparer.Layouts = r.plan, layouts
	w.lister = row.Lister{Store: r.store, Sorter: w.sorters[1]}
}

// amounts evaluates an amount and a currency, either of which may be nil.
func (w *worker) amounts(side int, amount, currency *expr.Expr, b *column.Batch, rows []int32) (a tally.Amounts) {
	if amount != nil {
		a.Values = w.eval.Eval(amount, expr.OneSide(side, b), rows)
	}
	if currency != nil {
		a.Currencies = w.eval.Eval(currency, expr.OneSide(side, b), rows)
	}
	return a
}
