package cell

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/column"
)

func spansOf(values []string) Spans {
	s := Spans{Data: []byte(strings.Repeat("9", Margin)), Edges: []int32{Margin - 1}, Stride: 1}
	for _, v := range values {
		s.Data = append(s.Data, v...)
		s.Edges, s.Data = append(s.Edges, int32(len(s.Data))), append(s.Data, '9')
	}
	s.Data = append(s.Data, make([]byte, Margin)...)
	return s
}

// checkNumber holds the fast paths to the general parser, and that to package column.
func checkNumber(t *testing.T, s string, scale int, mark byte) {
	p := Parser{Type: column.DecimalType(scale), Mark: mark, InCSV: true, Survey: func() *Evidence { return &noEvidence }}
	general := p
	want, problem := general.anyNumber(s)
	if got, gotProblem := p.Parse(s); (gotProblem == nil) != (problem == nil) || problem == nil && (got != want || !got.Fits()) {
		t.Fatalf("%q at scale %d: got %v (%v), want %v (%v)", s, scale, got, gotProblem, want, problem)
	}
	var fast [1]int64
	if len(p.ReadPlain(fast[:], spansOf([]string{s}), nil)) == 0 && (problem != nil || column.Int(fast[0]) != want) {
		t.Fatalf("%q at scale %d: the fast path gives %d, want %v (%v)", s, scale, fast[0], want, problem)
	}
	doubted := mark == 0 && scale < 3 && strings.HasSuffix(s, ".000")
	if plain, err := column.ParseNumber(s, scale); err == nil && mark != ',' && !doubted && (problem != nil || plain != want) {
		t.Fatalf("%q at scale %d: got %v (%v), want %v", s, scale, want, problem, plain)
	}
}

func TestFastNumbersAgreeWithTheGeneralParser(t *testing.T) {
	const alphabet = "0000112345678999..,-/: \xb0"
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200_000 {
		s := make([]byte, 1+rng.IntN(1+rng.IntN(22)))
		for i := range s {
			s[i] = alphabet[rng.IntN(len(alphabet))]
		}
		checkNumber(t, string(s), rng.IntN(1+rng.IntN(20)), "\x00.,"[rng.IntN(3)])
	}
}

func FuzzNumber(f *testing.F) {
	for _, s := range []string{"-12.50", "(1.234,56 €)", "1.5E+3", "12,34,567"} {
		f.Add(s, uint8(2), uint8(0))
	}
	f.Fuzz(func(t *testing.T, s string, scale, mark uint8) {
		checkNumber(t, s, int(scale)%(column.MaxDigits+1), "\x00.,"[mark%3])
	})
}

func TestEveryDayAgreesWithPackageTime(t *testing.T) {
	var values []string
	var want []int64
	for _, year := range []int{1, 1900, 1969, 1970, 2000, 2024, 2026, 2100, 9999} {
		for day := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == year; day = day.AddDate(0, 0, 1) {
			values, want = append(values, day.Format(time.DateOnly)), append(want, day.Unix()/86400)
		}
	}
	p, got := parserFor(t, "date"), make([]int64, len(values))
	if rest := p.ReadPlain(got, spansOf(values), nil); len(rest) > 0 || !slices.Equal(got, want) {
		t.Errorf("%d dates were not read, or some were misread", len(rest))
	}
}

func FuzzMoment(f *testing.F) {
	for _, s := range []string{"1970-01-00", "2026-02-29", "2026-01-31T09:05:07.25+08:00", "Jan 31, 2026", "1/2/26 3:04 PM"} {
		f.Add(s, "%d %b %y %T")
	}
	f.Fuzz(func(t *testing.T, s, pattern string) {
		dates, stamps := parserFor(t, "date"), parserFor(t, "timestamp")
		day, problem := dates.Parse(s)
		var fast [1]int64
		if len(dates.ReadPlain(fast[:], spansOf([]string{s}), nil)) == 0 && (problem != nil || column.Int(fast[0]) != day) {
			t.Fatalf("%q: the fast path gives %d, want %v (%v)", s, fast[0], day, problem)
		}
		got, stampProblem := stamps.Parse(s)
		if (problem == nil) != (stampProblem == nil) {
			t.Fatalf("%q: as a date %v, but as a timestamp %v", s, problem, stampProblem)
		}
		if want, err := column.ParseTimestamp(s); err == nil && stampProblem == nil && got != column.Int(want) {
			t.Fatalf("%q: got %v, want %d", s, got, want)
		}
		if dates.Layout, _ = NewLayout(pattern); dates.Layout != nil {
			if day, problem := dates.Parse(s); problem == nil {
				if _, err := column.ParseDate(string(column.Value{Number: day}.Append(nil, dates.Type))); err != nil {
					t.Fatalf("%q by %q is day %v, which cannot be written", s, pattern, day)
				}
			}
		}
	})
}

func BenchmarkColumn(b *testing.B) {
	for _, c := range []struct{ name, description, value string }{
		{"plain", "decimal(2)", "-1234.50"},
		{"long", "decimal(2)", "123456789.5"},
		{"dressed", "decimal(2)", "($1,234.50)"},
		{"iso-date", "date", "2026-01-31"},
		{"dotted-date", "date", "31.01.2026"},
		{"timestamp", "timestamp", "2026-01-31 14:30:00"},
	} {
		b.Run(c.name, func(b *testing.B) {
			p, cells := parserFor(b, c.description), spansOf(slices.Repeat([]string{c.value}, 1000))
			dst, rest := make([]int64, 1000), make([]int32, 1000)
			b.ReportAllocs()
			for b.Loop() {
				for _, i := range p.ReadPlain(dst, cells, rest) {
					if _, problem := p.Parse(cells.At(int(i))); problem != nil {
						b.Fatal(problem)
					}
				}
			}
		})
	}
}
