package delimited

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
)

// textColumns returns a header of the given width, and fields for some of its columns.
func textColumns(width int, separator string, read []int) (header string, fields []format.Field) {
	names := make([]string, width)
	for i := range names {
		names[i] = fmt.Sprint("h", i)
	}
	for slot, i := range read {
		fields = append(fields, format.Field{Name: names[i], Column: names[i], Slot: slot, Type: column.Type{Kind: column.Text}})
	}
	return strings.Join(names, separator), fields
}

func randomText(rng *rand.Rand, pieces []string, most int) string {
	var b strings.Builder
	for range rng.IntN(most + 1) {
		b.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return b.String()
}

func TestAgreesWithEncodingCSV(t *testing.T) {
	pieces := []string{"a", "bc", "007", "华东", " ", "\u3000", ",", ";", "\t", `"`, "\n", strings.Repeat("x", 61)}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			width := 2 + rng.IntN([]int{3, 20, 200}[seed%3])
			picked := rng.Perm(width)[:1+rng.IntN(width)]
			separator := rune(usualSeparators[rng.IntN(len(usualSeparators))])
			header, fields := textColumns(width, string(separator), picked)

			var file strings.Builder
			w := csv.NewWriter(&file)
			w.Comma, w.UseCRLF = separator, rng.IntN(2) == 0
			rows := [][]string{strings.Split(header, string(separator))}
			some, most := pieces[:3+rng.IntN(len(pieces)-2)], rng.IntN(5)
			for range 1 + 400/width {
				row := make([]string, width)
				for i := range row {
					row[i] = randomText(rng, some, most)
				}
				rows = append(rows, row)
			}
			if err := w.WriteAll(rows); err != nil {
				t.Fatal(err)
			}

			var want reading
			r := csv.NewReader(strings.NewReader(file.String()))
			r.Comma = separator
			for {
				row, err := r.Read()
				if err == io.EOF {
					break
				} else if err != nil {
					t.Fatal(err)
				}
				if line, _ := r.FieldPos(0); line > 1 && strings.TrimSpace(strings.Join(row, "")) != "" {
					o := outcome{line: int64(line)}
					for _, i := range picked {
						o.values = append(o.values, strings.TrimSpace(row[i]))
					}
					want.records = append(want.records, o)
				}
			}
			got := readEveryWay(t, writeFile(t, file.String()), fields, format.Options{}, 7, 64, 65+rng.IntN(900))
			if got.String() != want.String() {
				t.Errorf("got\n%v\nwant\n%v", got, want)
			}
			if sum := digest.Of([]byte(file.String())); got.stats.Digest != sum {
				t.Errorf("digest %s, want %s", got.stats.Digest, sum)
			}
		})
	}
}

// slowRecord reads a comma-separated record one byte at a time, by the rules in
// docs/files.md. It shares no code with the scanner.
func slowRecord(text string) (cells []string, rest string, stray, unclosed bool) {
	const starting, unquoted, quoted, closed = 0, 1, 2, 3
	state, value := starting, ""
	for i := 0; i < len(text); i++ {
		switch c := text[i : i+1]; {
		case state == quoted && (strings.HasPrefix(text[i:], `""`) || strings.HasPrefix(text[i:], "\r\n")):
			i++
			value += text[i : i+1]
		case state == quoted && c == `"`:
			state = closed
		case state == quoted:
			value += c
		case c == "\n":
			return append(cells, value), text[i+1:], stray, false
		case c == ",":
			cells, state, value = append(cells, value), starting, ""
		case state != unquoted && strings.Contains(" \t\r", c):
		case state == starting && c == `"`:
			state = quoted
		default:
			stray = stray || state == closed
			state, value = unquoted, value+c
		}
	}
	return append(cells, value), "", stray, state == quoted
}

// checkAgainstSlowReader reads body under a header of three columns.
func checkAgainstSlowReader(t *testing.T, body string, pad bool, blockSizes ...int) {
	picked := []int{2, 0}
	header, fields := textColumns(3, ",", picked)
	var want []string
	for line, rest := int64(2), body; rest != ""; {
		cells, next, stray, unclosed := slowRecord(rest)
		blank := !stray && cell.Trim(strings.Join(cells, "")) == "" && !slices.ContainsFunc(cells, func(s string) bool { return !utf8.ValidString(s) })
		for pad && len(cells) < 3 {
			cells = append(cells, "")
		}
		for i := range cells {
			cells[i] = cell.Unguard(cell.Trim(cells[i]))
		}
		switch {
		case unclosed:
			want = append(want, unclosedQuote("in.csv", line).Error())
		case blank:
		case stray || len(cells) != 3 || !utf8.ValidString(cells[0]) || !utf8.ValidString(cells[2]):
			want = append(want, fmt.Sprintf("%d bad %q", line, strings.TrimRight(rest[:len(rest)-len(next)], "\r\n")))
		default:
			want = append(want, outcome{line: line, values: []string{cells[2], cells[0]}}.String())
		}
		line, rest = line+int64(strings.Count(rest[:len(rest)-len(next)], "\n")), next
	}

	r := readEveryWay(t, writeFile(t, header+"\n"+body), fields, format.Options{PadShortRows: pad}, blockSizes...)
	var got []string
	for _, o := range r.records {
		if o.bad != nil {
			got = append(got, fmt.Sprintf("%d bad %q", o.line, o.bad.Text))
		} else {
			got = append(got, o.String())
		}
	}
	if r.err != nil {
		got = append(got, r.err.Error())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("for %q got\n%s\nwant\n%s", body, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestMessyQuotingAgreesWithSlowReader(t *testing.T) {
	pieces := []string{
		"a", "a", ",", ",", ",", "\n", "\r\n", `"`, `""`, `,"`, `",`, " ", "=", "\u00a0", "\xff",
		"x,y,z\n", strings.Repeat("y", 59), strings.Repeat(" ", 70),
	}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 2))
		checkAgainstSlowReader(t, randomText(rng, pieces, 60), seed%2 == 0, 1+rng.IntN(9), 60+rng.IntN(140))
	}
}

func FuzzScanner(f *testing.F) {
	f.Add("a,\"b\n\"\"c\",d\r\n5\" disk, \"x\" ,\"y\"z\n,,\n=\"007\",,\"", uint8(7), true)
	f.Add(strings.Repeat("\"a\n\",", 40), uint8(64), false)
	f.Fuzz(func(t *testing.T, body string, blockSize uint8, pad bool) {
		if strings.Contains(strings.ToLower(body), "h0") {
			t.Skip("the slow reader knows nothing of repeated headers")
		}
		checkAgainstSlowReader(t, body, pad, int(blockSize))
	})
}

func FuzzWholeFile(f *testing.F) {
	f.Add("title\r\nN;d;t\r\n1.250;01/02/2026;\"x\"\r\n2,5;13/02/2026;\r\n", uint8(3))
	f.Add("sep=|\rn|d|t\r(1)|Jan 2, 26|=\"0\"", uint8(64))
	f.Add("\xff\xfen\x00,\x00d\x00,\x00t\x00\n\x001\x00", uint8(1))
	fields := fieldsOf("n:decimal(2) d:date t:text")
	f.Fuzz(func(t *testing.T, content string, blockSize uint8) {
		r := readEveryWay(t, writeFile(t, content), fields, format.Options{PadShortRows: blockSize%2 == 0}, int(blockSize))
		if sum := digest.Of([]byte(content)); r.err == nil && r.stats.Digest != sum {
			t.Errorf("digest %s, want %s", r.stats.Digest, sum)
		}
	})
}
