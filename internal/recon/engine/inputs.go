package engine

import (
	"cmp"
	"context"
	"strconv"

	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/derived"
	"github.com/tieout/tieout/internal/format/reader"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// file is one input of a side.
type file struct {
	source   *plan.Source
	item     *location.Item // nil for a query
	name     string         // as the plan names it
	table    format.Table   // nil while it is closed
	summary  summary.Input
	warnings []string
}

// openInputs finds every file and checks its header, so that a mistake in the
// last is not found after reading the first.
func (r *run) openInputs(ctx context.Context) error {
	var faults fault.List
	defer r.session.HangUp()
	for _, s := range r.sides {
		for i := range s.Sources {
			if len(faults) > 0 && s.Sources[i].Wait > 0 {
				continue // the run has failed already, and nobody should wait to hear it
			}
			files, err := r.find(ctx, &s.Sources[i])
			s.files, faults = append(s.files, files...), collect(faults, err)
		}
		faults = collect(faults, checkSet(s))
		s.names.Several = len(s.files) > 1
		for _, f := range s.files {
			const mostFaults = 20
			if len(faults) < mostFaults && ctx.Err() == nil {
				faults = collect(faults, r.inspect(ctx, s, f))
			}
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(faults) == 1:
		return faults[0]
	case len(faults) > 1:
		return faults
	}
	return nil
}

func collect(faults fault.List, err error) fault.List {
	if list := fault.In(err); list != nil {
		return append(faults, list...)
	}
	if err != nil {
		return append(faults, &fault.Error{Problem: err.Error(), Cause: err})
	}
	return faults
}

func (r *run) inspect(ctx context.Context, s *side, f *file) error {
	if err := r.open(ctx, s, f); err != nil {
		return err
	}
	lines, bytesPerLine := f.table.Estimate()
	if f.item != nil && f.item.IsPipe {
		const pipeLines = 4 << 20
		lines = pipeLines // a pipe has no size, and stays open since it can be read only once
	} else if len(s.files) > 1 {
		f.close()
	}
	s.lines += lines
	rowBytes := int64(bytesPerLine + len(s.Fields) + 16)
	s.bytes, s.rowBytes = s.bytes+lines*rowBytes, max(s.rowBytes, rowBytes)
	return nil
}

func (r *run) open(ctx context.Context, s *side, f *file) (err error) {
	if f.table != nil {
		return nil
	}
	in := format.Input{Name: f.name, Fields: f.source.Fields, Options: f.source.Options, MostRows: s.program.MostRows(), Scratch: r.newScratch}
	open := func() (_ format.Table, err error) {
		if f.item == nil {
			return derived.Open(in, func(in format.Input) (format.Table, error) {
				return database.Open(ctx, r.plan.Args.Resolver, r.query(f.source), in)
			})
		}
		if in.File, err = f.item.Open(ctx); err != nil {
			return nil, err
		}
		return reader.Open(in, delimited.Tuning{BlockSize: r.options.Tuning.BlockSize, Portable: r.options.Tuning.Portable})
	}
	if f.item != nil && f.item.IsPipe {
		f.table, err = openPipe(ctx, open)
	} else {
		f.table, err = open()
	}
	return err
}

// openPipe keeps the wait for a pipe's writer from holding up a cancelled run.
func openPipe(ctx context.Context, open func() (format.Table, error)) (format.Table, error) {
	type opened struct {
		table format.Table
		err   error
	}
	done := make(chan opened)
	go func() {
		table, err := open()
		select {
		case done <- opened{table, err}:
		case <-ctx.Done():
			if err == nil {
				_ = table.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.table, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *run) newScratch() (*disk.File, error) { return r.scratch.Scratch(r.scratch.Place) }

func (f *file) close() {
	if f.table != nil {
		_ = f.table.Close() // it was only read
		f.table = nil
	}
}

func (r *run) closeInputs() {
	for _, s := range r.sides {
		for _, f := range s.files {
			f.close()
		}
	}
	r.session.Close()
}

// find returns the inputs of one entry of from, in byte order.
func (r *run) find(ctx context.Context, source *plan.Source) (files []*file, err error) {
	if source.Query != "" {
		return []*file{{source: source, name: r.query(source).String()}}, nil
	}
	items, err := r.session.Find(ctx, &source.Request)
	for _, item := range items {
		files = append(files, &file{source: source, item: item, name: item.Name})
	}
	return files, err
}

func (r *run) query(source *plan.Source) database.Query {
	return database.Query{
		Address: database.Address{Dir: source.Dir, From: source.Path, Connection: source.Connection, Place: source.Place},
		Text:    source.Query, Date: r.plan.Args.Date, Values: r.plan.Args.Set,
	}
}

// checkSet looks at a side's files together.
func checkSet(s *side) error {
	var items []*location.Item
	named := map[string]int{}
	for _, f := range s.files {
		if named[f.name]++; f.item != nil {
			items = append(items, f.item)
		}
	}
	// Several sheets, queries or servers may give one name, and records must be told apart.
	taken := map[string]int{}
	for _, f := range s.files {
		if named[f.name] > 1 {
			taken[f.name]++
			f.name += "#" + cmp.Or(f.source.Part, strconv.Itoa(taken[f.name]))
		}
	}
	return cmp.Or(location.RefuseRepeats(s.Name, items), location.RefuseGaps(items))
}
