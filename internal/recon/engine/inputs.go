package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/reader"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// file is one input of a side.
type file struct {
	source   *plan.Source
	path     string
	name     string // as the plan names it
	info     fs.FileInfo
	table    format.Table // nil while it is closed
	summary  summary.Input
	warnings []string
}

// openInputs finds every file and checks its header, so that a mistake in the
// last is not found after reading the first.
func (r *run) openInputs(ctx context.Context) error {
	var faults fault.List
	for _, s := range r.sides {
		for i := range s.Sources {
			files, err := find(&s.Sources[i])
			s.files, faults = append(s.files, files...), collect(faults, err)
		}
		faults = collect(faults, refuseRepeats(s))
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
	if list, ok := errors.AsType[fault.List](err); ok {
		return append(faults, list...)
	}
	if one, ok := errors.AsType[*fault.Error](err); ok {
		return append(faults, one)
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
	if !f.info.Mode().IsRegular() {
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

func (r *run) open(ctx context.Context, s *side, f *file) error {
	if f.table != nil {
		return nil
	}
	type opened struct {
		table format.Table
		err   error
	}
	// Opening a pipe waits for its writer, which must not hold up a cancelled run.
	done := make(chan opened)
	go func() {
		table, err := f.openTable(s.program.MostRows(), r.options.Tuning)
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
		if o.err == nil {
			f.table = o.table
		}
		return o.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *file) openTable(mostRows int, t Tuning) (format.Table, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, stored.Explain(f.name, err)
	}
	in := format.Input{File: file, Name: f.name, Fields: f.source.Fields, Options: f.source.Options, MostRows: mostRows}
	return reader.Open(in, delimited.Tuning{BlockSize: t.BlockSize, Portable: t.Portable})
}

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
}

// find returns the files of one entry of from, in byte order.
func find(source *plan.Source) (files []*file, err error) {
	resolve := func(dir, path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	path := resolve(source.Dir, source.Path)
	info, missing := os.Stat(path)
	switch {
	case missing == nil && info.IsDir():
		return nil, &fault.Error{
			Place: source.Place, Problem: fault.Quote(source.Path) + " is a folder",
			Mend: "name the files in it, as in " + filepath.Join(source.Path, "*.csv"),
		}
	case missing == nil:
		return []*file{{source: source, path: path, name: filepath.ToSlash(filepath.Clean(source.Path)), info: info}}, nil
	}
	paths, _ := filepath.Glob(resolve(globEscaper.Replace(source.Dir), source.Pattern)) // a bad pattern matches nothing
	slices.Sort(paths)
	for _, path := range paths {
		name := path
		if !filepath.IsAbs(source.Path) {
			name, _ = filepath.Rel(source.Dir, path)
		}
		// As in a shell, a wildcard skips hidden files, such as the ._ twins that macOS leaves.
		hidden := strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(source.Path), ".")
		switch info, err := os.Stat(path); {
		case hidden:
		case err != nil:
			return nil, notFound(source, name, path, err)
		case !info.IsDir():
			files = append(files, &file{source: source, path: path, name: filepath.ToSlash(name), info: info})
		}
	}
	if len(files) == 0 {
		return nil, notFound(source, source.Path, path, missing)
	}
	return files, nil
}

// globEscaper uses classes, since a backslash escapes nothing on Windows.
var globEscaper = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

func notFound(source *plan.Source, name, path string, err error) error {
	e := &fault.Error{Place: source.Place, Cause: err, Mend: "check from, which is relative to the plan's folder"}
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		e.Problem, e.Mend = fmt.Sprintf("cannot open %s: %v", fault.Quote(name), disk.Cause(err)), "check the file and its folder"
		return e
	case strings.ContainsAny(name, "*?["):
		e.Problem = "no file matches " + fault.Quote(name)
	default:
		e.Problem = "there is no file " + fault.Quote(name)
	}
	dir, _ := filepath.Abs(filepath.Dir(path))
	e.Problem += " (looked in " + dir + ")"
	entries, _ := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if guess := fault.DidYouMean(filepath.Base(name), names); guess != "" {
		e.Mend += "; " + guess
	}
	return e
}

// refuseRepeats stops a file from being counted twice.
func refuseRepeats(s *side) error {
	type look struct{ size, modified int64 }
	seen := map[look][]*file{}
	for _, f := range s.files {
		l := look{f.info.Size(), f.info.ModTime().UnixNano()}
		for _, earlier := range seen[l] {
			if os.SameFile(earlier.info, f.info) {
				return &fault.Error{
					Place:   f.source.Place,
					Problem: fmt.Sprintf("%s would read %s twice, the first time as %s", s.Name, fault.Quote(f.name), fault.Quote(earlier.name)),
					Mend:    "name each file once in from",
				}
			}
		}
		seen[l] = append(seen[l], f)
	}
	return nil
}
