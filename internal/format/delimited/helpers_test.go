package delimited

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/formattest"
)

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

var fieldsOf = formattest.Fields

func openPath(path, name string, fields []format.Field, opts format.Options, tuning Tuning) (format.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(name, err)
	}
	table, err := Open(format.Input{File: file, Name: name, Fields: fields, Options: opts}, tuning)
	if err != nil {
		_ = file.Close()
	}
	return table, err
}

// outcome is one record: its values, or why it is bad.
type outcome struct {
	line   int64
	values []string // "" for null
	bad    *format.BadRecord
}

func (o outcome) String() string {
	if o.bad != nil {
		return "bad " + o.bad.Err.Error()
	}
	return fmt.Sprintf("%d %q", o.line, o.values)
}

func outcomesOf(b *format.Block) []outcome {
	var all []outcome
	for r, line := range b.Lines {
		o := outcome{line: line}
		for c := range b.Batch.Cols {
			v := &b.Batch.Cols[c]
			value := string(v.Append(nil, r))
			if v.IsNull(r) != (value == "") || v.Len() != b.Batch.Len || len(b.Lines) != b.Batch.Len {
				value = "misshapen: " + value
			}
			o.values = append(o.values, value)
		}
		all = append(all, o)
	}
	for _, bad := range b.Bad {
		all = append(all, outcome{line: bad.Err.Line, bad: &bad})
	}
	return all
}

// reading is everything that a table gave.
type reading struct {
	records []outcome
	bytes   int64
	stats   format.Stats
	err     error
}

func (r reading) String() string {
	var b strings.Builder
	for _, o := range r.records {
		fmt.Fprintln(&b, o)
	}
	if r.err != nil {
		fmt.Fprintln(&b, "error", r.err)
		return b.String()
	}
	for _, row := range r.stats.Footer {
		fmt.Fprintf(&b, "footer %d %q %q\n", row.Line, row.Text, row.Cell("2"))
	}
	return b.String()
}

func read(t testing.TB, path string, fields []format.Field, opts format.Options) reading {
	t.Helper()
	table, err := openPath(path, "in.csv", fields, opts, Tuning{})
	if err != nil {
		return reading{err: err}
	}
	return drain(t, table, 1)
}

// drain reads a table to its end, and closes it.
func drain(t testing.TB, table format.Table, cursors int) (r reading) {
	t.Helper()
	var mu sync.Mutex
	var wg sync.WaitGroup
	for range cursors {
		wg.Go(func() {
			for c, more := table.Cursor(), true; more; {
				b, err := c.Next()
				mu.Lock()
				if more = b != nil; more {
					r.records, r.bytes = append(r.records, outcomesOf(b)...), r.bytes+int64(b.Bytes)
				}
				r.err = cmp.Or(r.err, err)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	slices.SortFunc(r.records, func(a, b outcome) int { return cmp.Compare(a.line, b.line) })
	r.stats = table.Stats()
	if err := table.Close(); err != nil {
		t.Fatal(err)
	}
	return r
}

// readEveryWay checks that no tuning changes what is read, and returns it.
func readEveryWay(t testing.TB, path string, fields []format.Field, opts format.Options, blockSizes ...int) reading {
	t.Helper()
	want := read(t, path, fields, opts)
	for i, size := range append(blockSizes, 0) {
		for k, kernels := range usable {
			tuning, cursors := Tuning{BlockSize: size, Portable: k == 0}, 1+(i+k)%3
			opened, err := openPath(path, "in.csv", fields, opts, tuning)
			got := reading{err: err}
			if err == nil {
				if parallel, ok := opened.(*table); ok {
					parallel.kernels = kernels
				}
				got = drain(t, opened, cursors)
			}
			if got.String() != want.String() {
				t.Fatalf("%+v with kernels %d and %d cursors gives\n%v\nbut the default gives\n%v", tuning, k, cursors, got, want)
			}
			stats := want.stats
			stats.Footer, got.stats.Footer = nil, nil
			if got.err == nil && (!reflect.DeepEqual(got.stats, stats) || got.bytes != stats.Bytes && !needsOrder(opts)) {
				t.Fatalf("%+v: blocks used %d bytes and stats are %+v; want %+v", tuning, got.bytes, got.stats, want.stats)
			}
		}
	}
	return want
}
