package cell

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

// parserFor reads a description such as "decimal(2) decimal=," or "date format=%d.%m.%Y".
func parserFor(t testing.TB, description string) *Parser {
	t.Helper()
	name, setting, _ := strings.Cut(description, " ")
	name, scale, _ := strings.Cut(strings.TrimSuffix(name, ")"), "(")
	places, _ := strconv.Atoi(scale)
	kinds := map[string]column.Kind{"integer": column.Integer, "decimal": column.Decimal, "date": column.Date, "timestamp": column.Timestamp}
	p := &Parser{Type: column.Type{Kind: kinds[name], Scale: uint8(places)}, InCSV: setting != "separator=;", Survey: func() *Evidence { return &noEvidence }}
	switch key, value, _ := strings.Cut(setting, "="); key {
	case "decimal":
		p.Mark = value[0]
	case "date_order":
		p.Order, _ = OrderNamed(value)
	case "cr":
		p.CR = map[string]int{"positive": 1, "negative": -1}[value]
	case "calendar": // written, held, days and the cut-off's hour
		parts := strings.Split(value, ",")
		hour, _ := strconv.Atoi(parts[3])
		p.Calendar = Calendar{column.LoadZone(parts[0]), column.LoadZone(parts[1]), column.LoadZone(parts[2]), hour * 60}
	case "format":
		var err error
		if p.Layout, err = NewLayout(value); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

var noEvidence Evidence

func show(p *Parser, s string) string {
	x, problem := p.Parse(s)
	if problem != nil {
		return "refused: " + problem.What + "; " + problem.Mend
	}
	return string(column.Value{Number: x}.Append(nil, p.Type))
}

func TestCases(t *testing.T) {
	cases, err := os.ReadFile("testdata/values.txt")
	if err != nil {
		t.Fatal(err)
	}
	var description string
	for i, line := range strings.Split(string(cases), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if line[0] == '[' {
			description = strings.Trim(line, "[]")
			continue
		}
		written, want, _ := strings.Cut(line, "=>")
		want = strings.TrimSpace(want)
		values := strings.Split(strings.TrimSpace(written), " | ")
		p, evidence := parserFor(t, description), &Evidence{}
		for n, v := range values {
			p.Observe(evidence, v, int64(n+2))
		}
		p.Survey = func() *Evidence { return evidence }
		got := show(p, values[0])
		if words, refused := strings.CutPrefix(want, "refused: "); got != want && (!refused || !strings.Contains(got, words)) {
			t.Errorf("values.txt:%d: %s as %s\n got %s\nwant %s", i+1, written, description, got, want)
		}
	}
}

func TestLayoutsThatCannotWork(t *testing.T) {
	for pattern, want := range map[string]string{
		"%d/%m":          "has no year",
		"DD/MM/YYYY":     "has no year",
		"%Y-%M-%d":       "has no month",
		"%Y-%m-%d %H:%m": "gives the month twice",
		"%F %I:%M":       "needs %I and %p together",
		"%F %Q":          "%Q is not a part",
		"%F %":           "lone %",
	} {
		if _, err := NewLayout(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestTrimRemovesEveryKindOfSpace(t *testing.T) {
	for r := range rune(0x10000) {
		s := string(r)
		for _, padded := range []string{s + "x", "x" + s} {
			if trimmed := Trim(padded) == "x"; trimmed != IsSpace(r) {
				t.Errorf("Trim(%q) = %q", padded, Trim(padded))
			}
		}
	}
}
