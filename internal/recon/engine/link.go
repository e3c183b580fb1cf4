package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/textindex"
)

// linker sorts the rows of a step into the sets that its text condition connects.
//
// It indexes as many rows of one side as fit, looks up the other side's, and goes
// on with the next block. The sets are the same however many blocks that takes.
type linker struct {
	*run
	step    *match.Step
	rows    [2]*exchange.Set
	isKeyed bool // the rows are partitioned by key, so a block meets only its own partitions
	indexed int  // the side
	counts  [2]int64
	firsts  [2][]uint32 // by partition: the number of its first row, among those of both sides
	sets    linkedSets

	work     atomic.Int64 // as a sample of the rows suggests
	mostWork int64
}

// link returns the rows as the stage's step takes them, partitioned by set.
func (r *run) link(stage match.Stage, rows [2]*exchange.Set, drain bool) (out [2]*exchange.Set, err error) {
	l := &linker{run: r, step: stage.Steps[0], rows: rows, isKeyed: len(stage.Key[0]) > 0}
	var total, bytes int64
	for side, set := range rows {
		for p := range set.Partitions() {
			n, size := set.Size(p)
			l.firsts[side] = append(l.firsts[side], uint32(total))
			l.counts[side], total, bytes = l.counts[side]+n, total+n, bytes+size
		}
	}
	if l.counts[0] > 0 && l.counts[1] > 0 {
		if err := l.connect(total); err != nil {
			return out, err
		}
	}
	partitions := r.budget.partitionsFor(bytes / 2)
	for side, set := range rows {
		out[side] = r.store.NewSet(set.Name+", linked", partitions)
		if err := r.eachPartition(set.Partitions(), 0.1, func(w *worker, p int) { l.route(w, side, p, out[side], drain) }); err != nil {
			return out, err
		}
	}
	return out, nil
}

func (l *linker) connect(total int64) (err error) {
	if linkBytes*total > l.budget.mostLinks() {
		return &fault.Error{
			Place:   l.step.Text.Place,
			Problem: fmt.Sprintf("the index for `%s` needs more memory for its %d rows", l.step.Text.Text, total),
			Mend:    fmt.Sprintf("give --memory at least %s, or put a pass on a key before this one", humanize.IBytes(uint64(4*linkBytes*total+64*mib))),
		}
	}
	l.choose()
	l.sets = make(linkedSets, total)
	l.store.Guard(func() { err = l.eachBlock() })
	if err = l.failed(cmp.Or(err, l.store.Err())); err != nil || !l.isTooMuch() {
		return err
	}
	if l.step.IsPass() {
		return l.allPairs(l.step, l.counts)
	}
	l.sets = nil
	l.workers[0].sheet.ExplanationsCutShort += l.counts[slices.Index(l.step.Seekers[:], true)]
	return nil
}

// choose picks the side to index, and how much work would be as bad as all pairs. Neither
// may depend on how many used rows a sieve let through, since that follows the memory.
func (l *linker) choose() {
	const (
		negligible = 200_000_000
		shareOfAll = 10
	)
	sizes := l.counts
	if !l.step.IsPass() {
		used := slices.Index(l.step.Seekers[:], false)
		sizes[used] = l.sides[used].lines
	}
	if l.step.Text.Kind == plan.Contains {
		l.indexed = 1 - l.step.Text.Side
	} else if sizes[plan.Right] < sizes[plan.Left] {
		l.indexed = plan.Right
	}
	if pairs := sizes[0] * sizes[1]; pairs > negligible {
		l.mostWork = max(negligible, pairs/shareOfAll)
	}
}

func (l *linker) isTooMuch() bool { return l.mostWork > 0 && l.work.Load() > l.mostWork }

func (l *linker) eachBlock() error {
	set, w := l.rows[l.indexed], l.newWorker(0) // the others' tools are busy between its reads
	w.step = stepNumber(l.step)
	test := textindex.Test{Least: l.step.Text.Least}
	block, from := textindex.NewBuilder(test), 0
	for p := range set.Partitions() {
		id, reader := l.firsts[l.indexed][p], w.readers[0].Open(set, p)
		for records := reader.Next(); records != nil && !l.isTooMuch(); records = reader.Next() {
			w.matcher.Texts(l.step, l.indexed, records, func(t match.Texted) { block.Add(t.Key, t.Text, t.Value, id+uint32(t.Row)) })
			if id += uint32(len(records)); block.Bytes() < l.budget.index {
				continue
			}
			if err := l.lookUp(block.Finish(), from, p+1); err != nil {
				return err
			}
			block, from = textindex.NewBuilder(test), p
		}
	}
	return l.lookUp(block.Finish(), from, set.Partitions())
}

// lookUp links the other side's rows with those of a block, which came from the given partitions.
func (l *linker) lookUp(index *textindex.Index, from, to int) error {
	set := l.rows[1-l.indexed]
	if !l.isKeyed {
		from, to = 0, set.Partitions()
	}
	// Workers share a large partition, each taking every nth window of it.
	type task struct{ partition, nth, of int }
	var tasks []task
	for p := from; p < to; p++ {
		n, _ := set.Size(p)
		of := int((n*int64(len(l.workers)) + l.counts[1-l.indexed] - 1) / l.counts[1-l.indexed])
		for nth := range of {
			tasks = append(tasks, task{p, nth, of})
		}
	}
	probers := make([]*textindex.Prober, len(l.workers))
	for i := range probers {
		probers[i] = index.NewProber()
	}
	for _, sampling := range []bool{true, false} {
		if sampling && l.mostWork == 0 {
			continue
		}
		err := l.eachPartition(len(tasks), 0.05, func(w *worker, i int) {
			t := tasks[i]
			id, reader := l.firsts[1-l.indexed][t.partition], w.readers[0].Open(set, t.partition)
			w.step = stepNumber(l.step)
			for n, records := 0, reader.Next(); records != nil && !l.isTooMuch(); n, records = n+1, reader.Next() {
				if n%t.of == t.nth && sampling {
					l.sample(w, probers[w.id], records)
				} else if n%t.of == t.nth {
					l.probe(w, probers[w.id], records, id)
				}
				id += uint32(len(records))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sample tells early whether the work would be too much.
func (l *linker) sample(w *worker, prober *textindex.Prober, records []string) {
	const oneIn = 256
	for _, record := range records {
		if row.Mix(uint64(row.Order(record)))>>32%oneIn == 0 {
			w.window.Add(record, false)
		}
	}
	w.matcher.Texts(l.step, 1-l.indexed, w.window.Records, func(t match.Texted) {
		_, work := prober.Find(t.Key, t.Text, t.Low, t.High)
		l.work.Add(oneIn * work)
	})
	w.window.Reset()
}

func (l *linker) probe(w *worker, prober *textindex.Prober, records []string, first uint32) {
	w.matcher.Texts(l.step, 1-l.indexed, records, func(t match.Texted) {
		if l.store.Err() != nil {
			return
		}
		found, _ := prober.Find(t.Key, t.Text, t.Low, t.High)
		for _, id := range found {
			l.sets.join(first+uint32(t.Row), id)
		}
	})
}

func (l *linker) route(w *worker, side, p int, out *exchange.Set, drain bool) {
	id, reader := l.firsts[side][p], w.readers[0].Open(l.rows[side], p)
	if drain {
		reader.Drain(l.rows[side], p)
	}
	for records := reader.Next(); records != nil; records = reader.Next() {
		for _, record := range records {
			set := l.sets.of(id)
			hash := row.Mix(uint64(set))
			if id++; set == match.Unlinked {
				hash = row.Mix(uint64(id))
			}
			if !l.step.UsesRows() {
				if record = row.Lead(record); set == match.Unlinked {
					continue
				}
			}
			w.record = match.Link(w.record[:0], set, record)
			out.Writer(w.id).Add(out.ByHash(hash), column.String(w.record))
		}
	}
}
