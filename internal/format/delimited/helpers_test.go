package delimited

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
)

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// fieldsOf reads a list such as "id:text paid:decimal(2) day:date:%d.%m.%Y".
func fieldsOf(spec string) []format.Field {
	kinds := map[string]column.Kind{
		"text": column.Text, "integer": column.Integer, "decimal": column.Decimal,
		"date": column.Date, "timestamp": column.Timestamp,
	}
	var fields []format.Field
	for slot, word := range strings.Fields(spec) {
		parts := append(strings.SplitN(word, ":", 3), "")
		kind, scale, _ := strings.Cut(strings.TrimSuffix(parts[1], ")"), "(")
		places, _ := strconv.Atoi(scale)
		fields = append(fields, format.Field{
			Name: parts[0], Column: parts[0], Slot: slot, Layout: parts[2],
			Type: column.Type{Kind: kinds[kind], Scale: uint8(places)},
		})
	}
	return fields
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
	}
	return b.String()
}

func read(t testing.TB, path string, fields []format.Field, opts format.Options) reading {
	t.Helper()
	table, err := Open(path, "in.csv", fields, opts, Tuning{})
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
			opened, err := Open(path, "in.csv", fields, opts, tuning)
			got := reading{err: err}
			if err == nil {
				opened.(*table).kernels = kernels
				got = drain(t, opened, cursors)
			}
			if got.String() != want.String() {
				t.Fatalf("%+v with kernels %d and %d cursors gives\n%v\nbut the default gives\n%v", tuning, k, cursors, got, want)
			}
			if got.err == nil && (!reflect.DeepEqual(got.stats, want.stats) || got.bytes != got.stats.Bytes) {
				t.Fatalf("%+v: blocks used %d bytes and stats are %+v; want %+v", tuning, got.bytes, got.stats, want.stats)
			}
		}
	}
	return want
}
