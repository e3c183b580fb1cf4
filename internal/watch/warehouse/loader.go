package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
	"github.com/tieout/tieout/internal/watch/board"
)

// loader is one owner's time with a target.
type loader struct {
	*target
	board *board.Board
	log   *slog.Logger
	db    *sqlcopy.Loader
	vigil *vigil

	marks   marks
	pending pending
	// safe has each table's safe point, as far as its stream has been read.
	safe     map[string]int64
	rebuilds []rebuild
}

// rebuild is from a table's emptying until just before its next safe point. It lacks rows then, while other tables have safe points.
type rebuild struct {
	table    string
	from, to int64
}

// unended is the end of a rebuild whose safe point has not been read.
const unended = math.MaxInt64

func (t *target) run(ctx context.Context, b *board.Board) error { return t.attend(ctx, b, t.load) }

func (t *target) load(ctx context.Context, b *board.Board, v *vigil) error {
	var db *sqlcopy.Loader
	err := v.await(connecting, func() (err error) {
		db, err = sqlcopy.OpenLoader(ctx, b.Resolver, t.Warehouse)
		return err
	})
	if err != nil {
		return err
	}
	defer db.Close()
	log := b.Log.With("warehouse", t.Name)
	if advice := db.Advice(); advice != "" {
		log.Info(advice)
	}
	var stored sink.Progress
	err = v.await("a claim", func() (err error) {
		stored, err = db.Claim(ctx)
		return err
	})
	for err == nil {
		l := &loader{target: t, board: b, log: log, db: db, vigil: v, safe: map[string]int64{}}
		if err = l.start(ctx, stored); err == nil {
			b.Committed()
			err = l.follow(ctx)
		}
		gap, isGap := errors.AsType[*sqlcopy.Gap](err)
		if !isGap {
			break
		}
		if gap.Rekeyed && !t.origins[gap.Table].renewable() {
			return sink.Stopped(gap.Error()+", and its rows cannot be had again", "rename it in the warehouse, or choose another table with into")
		}
		log.Warn("a table must be filled again", "cause", gap)
		db.Lose(gap.Table)
		l.marks.Tables[gap.Table] = mark{Stage: void}
		stored = l.progress(l.pending.position, l.marks)
		err = l.note(ctx, stored, false)
	}
	return err
}

func (l *loader) progress(position bus.Position, m marks) sink.Progress {
	own, _ := json.Marshal(m) // it holds only text and numbers
	return sink.Progress{Position: position, Own: own}
}

func (l *loader) note(ctx context.Context, p sink.Progress, whole bool) error {
	return l.vigil.await("a change to tieout_loads", func() error { return l.db.Note(ctx, p, whole) })
}

// follow reads and loads until an error.
func (l *loader) follow(ctx context.Context) error {
	p := &l.pending
	p.folder, p.limit = filepath.Join(l.board.Watch.State, "scratch"), l.held
	l.prepare()
	defer p.discardFile()
	f, err := feed.Open(ctx, l.board.Bus, bus.Start{Streams: l.Tables, Position: p.position})
	if err != nil {
		return err
	}
	defer f.Close()

	var beside sync.WaitGroup
	defer beside.Wait()
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	batches, floors := make(chan *feed.Batch), make(chan int64, 1)
	beside.Go(func() {
		for {
			batch, err := f.Next(working)
			if err != nil {
				stop(err)
				return
			}
			select {
			case batches <- batch:
			case <-working.Done():
				return
			}
		}
	})
	if owed := l.marks.at(owed); owed != nil {
		beside.Go(func() {
			if floor, err := l.askForRows(working, owed); err != nil {
				stop(err)
			} else {
				floors <- floor
			}
		})
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	for due := false; err == nil; {
		select {
		case batch := <-batches:
			l.take(batch)
		case floor := <-floors:
			for _, table := range l.marks.at(owed) {
				l.marks.Tables[table] = mark{Stage: filling, Floor: floor}
			}
			err = l.note(ctx, l.progress(p.position, l.marks), true)
		case <-timer.C:
			due = true
		case <-working.Done():
			return context.Cause(working)
		}
		if point := l.point(); err == nil && point > 0 && (due || p.full()) {
			err, due = l.commit(ctx, point), false
			timer.Reset(l.every)
		}
		if err == nil && p.full() {
			err = p.spill()
		}
	}
	return err
}

// prepare is for before the first delivery.
func (l *loader) prepare() {
	p := &l.pending
	p.done, p.schemas = map[string]int64{}, map[change.SchemaID]*change.Schema{}
	for table, m := range l.marks.Tables {
		if p.done[table] = m.Done; m.Stage != current {
			l.noteRebuild(table, 0) // its stream may be joined within one
		}
	}
}

func (l *loader) take(batch *feed.Batch) {
	l.pending.add(batch)
	for i := range batch.Changes {
		if c := &batch.Changes[i]; isWipe(c) && c.Time > l.pending.done[c.Schema.Table] {
			l.noteRebuild(c.Schema.Table, c.Time)
		}
	}
	maps.Copy(l.safe, batch.Safe)
	for i, r := range l.rebuilds {
		if r.to == unended && l.safe[r.table] >= r.from {
			l.rebuilds[i].to = l.safe[r.table]
		}
	}
}

func (l *loader) noteRebuild(table string, from int64) {
	l.rebuilds = append(l.rebuilds, rebuild{table, max(from, 1), unended})
}

// point returns the safe point to which all tables can now be taken, or 0 if there is none or they are there already.
func (l *loader) point() int64 {
	point, moves := int64(math.MaxInt64), false
	for _, table := range l.Tables {
		point = min(point, l.safe[table])
	}
	for _, m := range l.marks.Tables {
		if m.Stage == owed || point < max(m.Done, m.Floor) {
			return 0
		}
		moves = moves || point > m.Done
	}
	if !moves || slices.ContainsFunc(l.rebuilds, func(r rebuild) bool { return r.from <= point && point < r.to }) {
		return 0
	}
	return point
}

func (l *loader) commit(ctx context.Context, point int64) error {
	load, next := l.pending.through(point), l.marks
	filled := l.marks.at(filling)
	for _, table := range filled {
		if load.Parts[table] == nil {
			part, err := l.emptyPart(ctx, table)
			if err != nil {
				return err
			}
			load.Parts[table] = part
		}
		load.Parts[table].Anew = load.Parts[table].Anew || l.origins[table].renewable()
	}
	next.Tables = map[string]mark{}
	for _, table := range l.Tables {
		next.Tables[table] = mark{Done: point}
	}
	load.Progress = l.progress(load.Position, next)
	lots := load.Lots
	load.Lots = func(yield func([]change.Change, error) bool) {
		for changes, err := range lots {
			if l.vigil.tell(loading); !yield(changes, err) {
				return
			}
		}
	}
	if err := l.vigil.await(loading, func() error { return l.db.Commit(ctx, load) }); err != nil {
		return err
	}
	l.board.Committed()
	l.marks, l.rebuilds = next, slices.DeleteFunc(l.rebuilds, func(r rebuild) bool { return r.to <= point })
	if l.pending.committed(load); filled != nil {
		l.log.Info("filled", "tables", filled, "safe", time.UnixMicro(point).UTC())
	}
	return nil
}

// emptyPart has a table made even if it has no rows.
func (l *loader) emptyPart(ctx context.Context, table string) (*sqlcopy.Part, error) {
	part := &sqlcopy.Part{}
	if err := l.board.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	note, err := board.Tables.Get(l.board.View, table)
	if note == nil {
		return part, err
	}
	schema, err := l.board.View.Schema(note.Schema)
	if schema != nil {
		part.Add(schema)
	}
	return part, err
}
