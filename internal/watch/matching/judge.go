package matching

import (
	"math"
	"slices"

	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/row"
)

// verdict is what a node's steps have just made of an item.
type verdict struct {
	where   uint8
	own     string // the node's note on it
	amended string // its record with its group's totals, if it has such
	frozen  uint8  // its state from now on, if this round is done with it
	rests   bool   // it is due, and its match waits for another row

	current string // its record, with its place among the items for an order
	half    int
	bucket  *bucket
	out     bool // it takes no part
	failure string
}

// made is a match: a stretch of the judge's members.
type made struct{ pass, from, to int }

// judge runs the matcher of a run over some buckets, and is its Outcome.
type judge struct {
	task     *task
	matcher  match.Matcher
	comparer match.Comparer

	node    *node
	work    *work
	entered []int // items
	matches []made
	members []int
	retry   bool

	records      [2][]string
	times        []int64
	note, detail []byte
}

func (j *judge) equip(t *task) {
	// A key's rows are in memory already, so nothing is gained by spilling them.
	store := exchange.NewStore(exchange.Config{Memory: math.MaxInt64, PageSize: 64 << 10, Workers: 1})
	for side := range j.records {
		j.matcher.Sorters[side], j.matcher.Spare[side] = store.NewSorter(math.MaxInt32), store.NewSorter(math.MaxInt32)
	}
	j.task, j.matcher.Outcome, j.comparer.Plan, j.comparer.Layouts = t, j, t.plan, t.layouts
}

func (j *judge) begin(n *node, w *work) {
	j.node, j.work, j.entered, j.matches, j.members = n, w, j.entered[:0], j.matches[:0], j.members[:0]
	if j.matcher.Layouts = j.task.layouts; n.offset() != nil {
		layout := j.task.layouts[n.offset().Index]
		j.matcher.Layouts = [2]*row.Layout{layout, layout}
	}
}

// enter leaves a bucket's rows at once if they are all of one side.
func (j *judge) enter(b *bucket) {
	items := j.work.items[b.from:b.to]
	runs := j.node.swayed || j.node.offset() != nil
	for i := range items {
		it := &items[i]
		if !it.gone && !it.is(isFrozen) {
			it.where = left
		}
		runs = runs || it.side != items[0].side || it.flags&isSuspect != 0
	}
	for i := 0; i < len(items) && runs; i++ {
		if it := &items[i]; !it.gone {
			it.current, it.half, it.bucket = j.work.ordered(it.record, b.from+i+1), it.side, b
			j.entered = append(j.entered, b.from+i)
		}
	}
}

func placeOf(record string) int { return int(row.Order(record)) - 1 }

func (j *judge) itemOf(record string) *item { return &j.work.items[placeOf(record)] }

// run tries again without any row on which a condition fails, and without the frozen rows of a bucket in which one would be used again.
func (j *judge) run() {
	if len(j.entered) == 0 {
		return
	}
	j.findHalves()
	matches, members := len(j.matches), len(j.members)
	for j.retry = true; j.retry; {
		j.retry, j.matches, j.members = false, j.matches[:matches], j.members[:members]
		for _, i := range j.entered {
			if it := &j.work.items[i]; !it.out {
				if it.where, it.own = left, ""; it.amended != "" {
					it.current, it.amended = j.work.ordered(it.record, i+1), ""
				}
			}
		}
		for _, step := range j.node.Steps {
			j.runStep(step, func(it *item) bool { return it.where == left })
		}
	}
	for _, step := range j.node.taken {
		j.findTaken(step)
	}
	for _, i := range j.entered {
		if it := &j.work.items[i]; it.is(isFrozen) {
			it.where = stays
		} else if it.failure != "" {
			it.where, it.own = failed, it.failure
		}
	}
}

func (j *judge) findHalves() {
	s := j.node.offset()
	if s == nil {
		return
	}
	r, layout, records := &j.task.router, j.matcher.Layouts[0], j.records[0][:0]
	for _, i := range j.entered {
		records = append(records, j.work.items[i].record)
	}
	j.records[0] = records
	b := r.decoder.Decode(layout, layout.Leading(), records)
	for half, rows := range r.bySign(s, b, r.decoder.All()) {
		for _, i := range rows {
			j.work.items[j.entered[i]].half = half
		}
	}
}

func (j *judge) runStep(step *match.Step, takesPart func(*item) bool) {
	j.records = [2][]string{j.records[0][:0], j.records[1][:0]}
	for _, i := range j.entered {
		if it := &j.work.items[i]; !it.out && takesPart(it) {
			j.records[it.half] = append(j.records[it.half], it.current)
		}
	}
	if len(j.records[0])+len(j.records[1]) > 0 {
		j.matcher.RunHeld(step, j.records)
	}
}

// findTaken looks for a left row's counterpart among the rows that the node has used.
func (j *judge) findTaken(step *match.Step) {
	seeker := slices.Index(step.Seekers[:], true)
	seeks := func(it *item) bool { return it.half == seeker && it.where == left && !it.is(isFrozen) }
	isUsed := func(it *item) bool {
		return it.half != seeker && (it.State == wasMatched || !it.is(isFrozen) && it.where != left)
	}
	var last *bucket
	var both bool
	j.runStep(step, func(it *item) bool {
		if it.bucket != last {
			var seeking, used bool
			for i := it.bucket.from; i < it.bucket.to; i++ {
				other := &j.work.items[i]
				seeking, used = seeking || seeks(other), used || isUsed(other)
			}
			last, both = it.bucket, seeking && used
		}
		return both && (seeks(it) || isUsed(it))
	})
}

// match records that some items are matched.
func (j *judge) match(pass int, items ...int) {
	from := len(j.members)
	j.members = append(j.members, items...)
	j.use(from, stays)
	j.keep(pass, from)
}

// keep makes a match of the members from some place on, unless they froze before.
func (j *judge) keep(pass, from int) {
	if j.work.items[j.members[from]].is(isFrozen) {
		j.members = j.members[:from]
	} else {
		j.matches = append(j.matches, made{pass, from, len(j.members)})
	}
}

// use uses up the members from some place on.
func (j *judge) use(from int, where uint8) {
	items, frozen := j.work.items, 0
	for _, i := range j.members[from:] {
		if items[i].where = where; items[i].is(isFrozen) {
			frozen++
		}
	}
	if frozen == 0 || frozen == len(j.members)-from {
		return
	}
	b := items[j.members[from]].bucket
	for i := b.from; i < b.to; i++ {
		items[i].out = items[i].out || items[i].is(isFrozen)
	}
	j.retry = true
}
