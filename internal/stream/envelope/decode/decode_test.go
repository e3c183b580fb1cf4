package decode

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

var rewrite = flag.Bool("rewrite", false, "write what is found into testdata")

func sourceOf(format string) *spec.Source {
	return &spec.Source{Format: format, Zone: column.LoadZone("Asia/Shanghai"), Widths: map[string]int{"pay.narrowed": 1}, Types: map[string]change.Column{
		"amount": {Kind: change.Decimal, Size: 30, Scale: 2}, "id": {Kind: change.Integer}, "day": {Kind: change.Date},
		"made": {Kind: change.Timestamp, Scale: 3}, "seen": {Kind: change.Timestamp}, "paid": {Kind: change.Instant}, "raw": {Kind: change.Bytes},
	}}
}

var whats = [...]string{"other", "heartbeat", "read", "insert", "update", "delete", "truncate", "altered", "replaced"}

// transcript decodes a line, which is a message, perhaps after its key and a tab. A table is shown when it is another.
func transcript(d *Decoder, last **source.Table, line string) (out []string, err error) {
	key, value, keyed := strings.Cut(line, "\t")
	if !keyed {
		key, value = "", line
	}
	events, err := d.Parse(nil, []byte(key), []byte(value))
	for _, e := range events {
		out = append(out, strings.TrimSpace(fmt.Sprint(whats[e.What], " ", e.Name, " ", time.UnixMicro(e.Time).UTC().Format(time.RFC3339Nano), " ", e.Position)))
		if e.What < Read || e.What > Delete {
			continue
		}
		rows, err := d.Rows(&e)
		if err != nil {
			return nil, err
		}
		_ = rows.Each(func(t *source.Table, before, after change.Row) error {
			if t != *last {
				*last, out = t, append(out, fmt.Sprintf("table %s key %v", columnsOf(t), t.Key))
			}
			out = append(out, cellsOf(t, before)+" -> "+cellsOf(t, after))
			return nil
		})
	}
	return out, err
}

func columnsOf(t *source.Table) (words []string) {
	for _, c := range t.Columns {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s:%s(%d,%d)", c.Name, c.Kind, c.Size, c.Scale), "(0,0)"))
	}
	return words
}

func cellsOf(t *source.Table, row change.Row) string {
	if len(row) > 0 && row.Count() != len(t.Columns) {
		panic("a row is not of its table's width")
	}
	var words []string
	for _, cell := range row.Cells(nil) {
		if words = append(words, fmt.Sprintf("%q", cell)); cell == nil {
			words[len(words)-1] = "null"
		}
	}
	return fmt.Sprint(words)
}

// TestMessages has a file for each format. Under each message, indented, is what comes of it.
func TestMessages(t *testing.T) {
	for _, format := range formats {
		path, lines := casesOf(t, format)
		d, _ := New(sourceOf(format))
		var got strings.Builder
		var last *source.Table
		for _, line := range lines {
			if strings.HasPrefix(line, "    ") {
				continue
			}
			if got.WriteString(line + "\n"); line == "" || line[0] == '#' {
				continue
			}
			out, err := transcript(d, &last, line)
			if err != nil {
				out = []string{"STOP " + err.Error()}
			}
			for _, text := range out {
				got.WriteString("    " + text + "\n")
			}
		}
		if *rewrite {
			if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got.String() != strings.Join(lines, "\n")+"\n" {
			t.Errorf("%s differs; run with -rewrite, and read the diff", path)
		}
	}
}

var formats = []string{"debezium", "canal", "goldengate"}

func casesOf(t testing.TB, format string) (path string, lines []string) {
	path = filepath.Join("testdata", format+".txt")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// A string such as "1234" is both digits and base64, so the file must say which.
func TestPreciseWithoutSchemas(t *testing.T) {
	const message = `{"op":"c","source":{"db":"pay","table":"t","ts_ms":1},"after":{"amount":"1234"}}`
	for decimals, want := range map[string]string{"string": `[] -> ["1234.00"]`, "precise": `[] -> ["-26588.24"]`} {
		s := sourceOf("debezium")
		s.Decimals = decimals
		d, _ := New(s)
		if out, err := transcript(d, new(*source.Table), message); err != nil || out[2] != want {
			t.Errorf("%s: %v, %v", decimals, out, err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	d, _ := New(sourceOf("canal"))
	if _, err := d.Parse(nil, nil, []byte(strings.Repeat("[", 1<<20)+strings.Repeat("]", 1<<20))); err == nil {
		t.Error("it was read")
	}
}

func FuzzMessages(f *testing.F) {
	for i, format := range formats {
		_, lines := casesOf(f, format)
		for _, line := range lines {
			if strings.HasPrefix(line, "{") {
				f.Add(uint8(i), line)
			}
		}
	}
	f.Fuzz(func(t *testing.T, format uint8, line string) {
		d, _ := New(sourceOf(formats[format%3]))
		if _, err := transcript(d, new(*source.Table), line); err != nil && fault.In(err)[0].Mend == "" {
			t.Error(err)
		}
	})
}
