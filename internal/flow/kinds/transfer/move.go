package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/stream/change"
)

// move is rows on their way from one place to another, as a flow states it.
type move struct {
	from origin
	shape
	increment *increment // nil for all the rows
	rate      rate
	key       []name
	// needsKey says that the destination finds rows by key. One that the flow does not give is then the source's own.
	needsKey bool
	to       destination
	at       fault.Place
}

// name is a column's, where a flow gives it.
type name struct {
	text string
	at   fault.Place
}

// job is a move in one attempt.
type job struct {
	*task.Run
	*move
	tally
	// reached is the position, for people.
	reached string
	// aside are the files that it has kept apart from production's.
	aside []string
}

// stage changes a batch, or leaves it as it is.
type stage func(*batch) error

// batchesAhead may be read while one is being written.
const batchesAhead = 3

// run opens the source only once the destination is ready, which may have to wait for another writer.
func (j *job) run(ctx context.Context) error {
	var from source
	defer func() {
		if from != nil {
			from.close()
		}
	}()
	return j.to.write(ctx, j, func(position string) (*stream, error) {
		opened, err := j.from.open(ctx, j)
		if err != nil {
			return nil, err
		}
		from = opened
		p, err := j.lay(ctx, from, position)
		if err != nil {
			return nil, err
		}
		p.out.err = errors.New("internal error: the destination has not taken all the rows")
		p.out.batches = func(yield func(*batch) bool) { j.flow(ctx, from, p, yield) }
		return &p.out, nil
	})
}

// flow reads ahead while yield writes. No reading outlasts it.
func (j *job) flow(ctx context.Context, from source, p *pipeline, yield func(*batch) bool) {
	ctx, stop := context.WithCancel(ctx)
	full, empty := make(chan *batch, batchesAhead+1), make(chan *batch, batchesAhead+1)
	for range cap(empty) {
		empty <- new(batch)
	}
	var failed error
	go func() {
		defer close(full)
		failed = j.produce(ctx, from, p, full, empty)
	}()
	defer func() {
		stop()
		for range full {
		}
	}()
	for b := range full {
		if j.written += int64(len(b.lines)); !yield(b) {
			return
		}
		empty <- b
	}
	if p.out.err = failed; failed == nil && j.given != j.filtered+j.written {
		p.out.err = fmt.Errorf("internal error: %d rows were read, but %d were filtered and %d written", j.given, j.filtered, j.written)
	}
	if p.cursor != nil {
		p.out.position, j.reached = p.cursor.position(j)
	}
}

// pipeline is what stands between a source and a target.
type pipeline struct {
	within []bound
	stages []stage
	cursor *cursor
	out    stream
}

// produce reads the source through the stages.
func (j *job) produce(ctx context.Context, from source, p *pipeline, full chan<- *batch, empty <-chan *batch) error {
	wait := j.rate.pacer(ctx)
	out := &batcher{mostRows: j.rate.mostRows(), emit: func(b *batch) error {
		given := len(b.lines)
		if err := wait(b); err != nil {
			return err
		}
		for _, apply := range p.stages {
			if err := apply(b); err != nil {
				return task.Final{Err: err}
			}
		}
		if j.given, j.filtered = j.given+int64(given), j.filtered+int64(given-len(b.lines)); len(b.lines) == 0 {
			return context.Cause(ctx)
		}
		select {
		case spare := <-empty:
			spare.file = b.file
			*spare, *b = *b, *spare
			full <- spare
			return context.Cause(ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}}
	if err := from.read(ctx, p.within, out); err != nil {
		return err
	}
	return out.flush()
}

// lay puts the stages in order. Values are shown before the filter, which could else be used to guess at masked ones.
func (j *job) lay(ctx context.Context, from source, stored string) (_ *pipeline, err error) {
	p, columns := &pipeline{}, slices.Clone(from.columns())
	protections, err := j.protections(ctx, columns)
	if err != nil {
		return nil, err
	}
	wanted, err := j.destinationProtection(ctx)
	if err != nil {
		return nil, err
	}
	if j.increment != nil {
		if p.cursor, err = j.newCursor(columns, protections, j.definition(columns, protections, wanted), stored); err != nil {
			return nil, task.Final{Err: err}
		}
		p.stages, p.within = append(p.stages, p.cursor.advance), p.cursor.bounds()
	}
	if j.leavesDatabase() {
		p.stages = append(p.stages, showing(columns, protections, j.at)...)
		j.warnOfMasks(columns, protections)
	}
	s, faults := j.compile(columns, valuesOf(j.Run))
	if faults != nil {
		return nil, task.Final{Err: faults.Err()}
	}
	if err := j.refuseEncrypted(s, protections); err != nil {
		return nil, err
	}
	if p.out.columns = s.columns; !s.changesNothing() {
		p.stages = append(p.stages, s.apply)
	}
	p.within = append(p.within, slices.DeleteFunc(s.bounds(), func(b bound) bool { return protections[b.column] != nil })...)
	if p.out.key, err = j.findKey(ctx, from, columns, s); err != nil {
		return nil, err
	}
	if p.out.key != nil {
		p.stages = append(p.stages, refuseNullKeys(&p.out, j.at))
	}
	p.stages = append(p.stages, sealing(p.out.columns, wanted, j.at)...)
	s.discreet = len(wanted) > 0 || len(slices.Concat(protections...)) > 0
	return p, j.refuseMaskedKey(s, slices.Concat(p.out.key, j.tableKey(s.columns)), protections)
}

// keyed is a source that may have a key of its own.
type keyed interface {
	primaryKey(ctx context.Context) ([]string, error)
}

func (j *job) findKey(ctx context.Context, from source, given []change.Column, s *shaper) (key []int, err error) {
	for _, n := range j.key {
		at, e := find(s.columns, n, "what is written")
		if e != nil {
			return nil, task.Final{Err: e}
		}
		key = append(key, at)
	}
	if key != nil || !j.needsKey {
		return key, nil
	}
	var own []string
	if k, ok := from.(keyed); ok {
		if own, err = k.primaryKey(ctx); err != nil {
			return nil, err
		}
	}
	for _, text := range own {
		at, _ := find(given, name{text: text}, "")
		key = append(key, slices.IndexFunc(s.outputs, func(o output) bool { return o.e == nil && o.from == at }))
	}
	if key == nil || slices.Contains(key, -1) {
		return nil, task.Final{Err: &fault.Error{Place: j.at, Problem: "rows are written by key, and no primary key of the source is among their columns", Mend: keyMend}}
	}
	return key, nil
}

const keyMend = "name the columns that tell rows apart, as in key: id"

// refuseNullKeys stops a row that a rerun would not find, and so would add again.
func refuseNullKeys(s *stream, at fault.Place) stage {
	row := make([]change.Cell, len(s.columns))
	return func(b *batch) error {
		for i, cells := range b.rows(row) {
			for _, k := range s.key {
				if cells[k] == nil {
					return b.fault(i, at, s.columns[k].Name+" is part of the key, and is null", "filter out such rows with where:, or choose another key")
				}
			}
		}
		return nil
	}
}
