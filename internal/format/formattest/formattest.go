// Package formattest helps to test readers.
package formattest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/format"
)

// Fields reads a list such as "id:text paid:decimal(2) day:date:%d.%m.%Y". A name such as id@3 gives the column.
func Fields(spec string) []format.Field {
	kinds := map[string]column.Kind{
		"text": column.Text, "integer": column.Integer, "decimal": column.Decimal,
		"date": column.Date, "timestamp": column.Timestamp,
	}
	var fields []format.Field
	for slot, word := range strings.Fields(spec) {
		parts := append(strings.SplitN(word, ":", 3), "")
		kind, scale, _ := strings.Cut(strings.TrimSuffix(parts[1], ")"), "(")
		places, _ := strconv.Atoi(scale)
		name, heading, _ := strings.Cut(parts[0], "@")
		fields = append(fields, format.Field{
			Name: name, Column: cmp.Or(heading, name), Slot: slot, Layout: parts[2],
			Type: column.Type{Kind: kinds[kind], Scale: uint8(places)},
		})
	}
	return fields
}

// Options reads settings such as "header: false and skip_footer: 1".
func Options(settings string) (o format.Options) {
	texts := map[string]*string{
		"format": &o.Format, "separator": &o.Separator, "encoding": &o.Encoding, "date_order": &o.DateOrder, "sheet": &o.Sheet,
		"range": &o.Range, "widths": &o.Widths, "continue_if_empty": &o.Continued, "timezone": &o.Calendar.Business,
	}
	flags := map[string]*bool{"short_rows": &o.PadShortRows, "header": &o.NoHeader, "controls": &o.WarnOfControls, "batches": &o.SplitBatches}
	counts := map[string]*int{"skip_rows": &o.SkipRows, "skip_footer": &o.SkipFooter}
	for setting := range strings.SplitSeq(settings, " and ") {
		switch key, value, _ := strings.Cut(setting, ": "); {
		case texts[key] != nil:
			*texts[key] = value
		case flags[key] != nil:
			*flags[key] = true
		case counts[key] != nil:
			*counts[key], _ = strconv.Atoi(value)
		case key == "balance":
			o.Balances = new(format.Balances)
			if err := json.Unmarshal([]byte(value), o.Balances); err != nil {
				panic(err)
			}
		case key == "decimal":
			o.DecimalMark = value[0]
		case key != "":
			panic("no setting " + key)
		}
	}
	return o
}

// Input saves content under a name, and opens it.
func Input(t testing.TB, name, content string, fields []format.Field, o format.Options) format.Input {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() }) // a table may have closed it
	return format.Input{File: file, Name: name, Fields: fields, Options: o, Scratch: func() (*disk.File, error) { return disk.Disk{}.Scratch(dir) }}
}

// Drain reads a table with three cursors, and closes it. It returns a line for
// each record, in order: "2: A1 | 12.50", or "bad " and the fault.
func Drain(table format.Table) (lines []string, stats format.Stats, err error) {
	type record struct {
		number int64
		text   string
	}
	var all []record
	var mu sync.Mutex
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			for cursor, more := table.Cursor(), true; more; {
				b, failed := cursor.Next()
				mu.Lock()
				if err, more = cmp.Or(err, failed), b != nil && failed == nil; more {
					for r, number := range b.Lines {
						all = append(all, record{number, fmt.Sprintf("%d: %s", number, values(&b.Batch, r))})
					}
					for _, bad := range b.Bad {
						all = append(all, record{cmp.Or(bad.Number, bad.Err.Line), "bad " + bad.Err.Error()})
					}
				}
				mu.Unlock()
			}
		})
	}
	group.Wait()
	slices.SortFunc(all, func(a, b record) int { return cmp.Compare(a.number, b.number) })
	for _, r := range all {
		lines = append(lines, r.text)
	}
	if err == nil {
		if stats = table.Stats(); stats.Err != nil {
			err = stats.Err
		}
	}
	return lines, stats, cmp.Or(err, table.Close())
}

func values(b *column.Batch, row int) string {
	texts := make([]string, len(b.Cols))
	for c := range b.Cols {
		texts[c] = string(b.Cols[c].Append(nil, row))
	}
	return strings.Join(texts, " | ")
}
