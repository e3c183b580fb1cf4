package proof

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// dice make one random job. Both sides draw on the same few values, so that
// ties, rivals and near misses are the rule.
type dice struct {
	*rand.Rand
	words   []string
	numbers []string
	nulls   int    // percent of cells
	rich    bool   // passes may be of any kind
	key     string // the field that most passes compare
	sales   *side  // in a rich job: the side whose totals the other often has
}

func (d *dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d *dice, from ...T) T { return from[d.IntN(len(from))] }

// some returns up to n different items in random order.
func some[T any](d *dice, n int, from ...T) []T {
	return each(d.Perm(len(from))[:min(n, len(from))], func(i int) T { return from[i] })
}

func newDice(seed uint64) *dice {
	d := &dice{Rand: rand.New(rand.NewPCG(seed, 0))}
	d.nulls, d.key = pick(d, 0, 3, 10, 30), pick(d, "k", "k", "s", "q")
	d.words = some(d, pick(d, 1, 2, 3, 3, 5, 12),
		"a", "b", "c", "A", "ab", "bc", "abc", "007", "7", "é", "南京", "a b", "it's", "=a", `a,"b"`,
		"abcdefgh", "abcdefghi", "abcdefghabcdefgh1", "abcdefghabcdefgh2", strings.Repeat("long", 70))
	d.numbers = some(d, pick(d, 1, 2, 4, 8, 12), "0", "1", "1.01", "1.02", "1.03", "1.05", "0.99", "1.004", "1.5", "2", "3", "100")
	if d.chance(30) {
		// Either side of 64 bits at the scales in use, and well past it.
		d.numbers = append(d.numbers, some(d, 4, "92233720368547758.07", "92233720368547758.08", "9223372036854775.807",
			"9223372036854775807", "9223372036854775808", "18446744073709551617", "18446744073709551617.02", "50000000000000000")...)
	}
	if d.chance(50) {
		d.numbers = append(d.numbers, each(d.numbers, func(n string) string { return "-" + n })...)
	}
	return d
}

func (d *dice) fields() []field {
	decimal := func(scales ...int) valueType { return valueType{number, pick(d, scales...), 20} }
	fields := []field{
		{"id", valueType{number, 0, 5}}, {"k", valueType{}}, {"s", valueType{}}, {"c", valueType{}},
		{"n", decimal(0, 2, 2, 2, 3)}, {"f", decimal(2, 4)}, {"m", decimal(0, 2, 3)}, {"q", valueType{number, 0, 1}},
		{"d", valueType{kind: date}}, {"t", valueType{kind: timestamp}},
	}
	return some(d, len(fields), fields...)
}

func (d *dice) value(s *side, f field) value {
	// Without max_rejects one empty amount would end the job before it began.
	if f.name == "id" {
		return whole(len(s.records))
	} else if needed := (f.name == "n" || f.name == "f") && s.maxRejects == 0; !needed && d.chance(d.nulls) {
		return nil
	}
	switch f.name {
	case "k", "s":
		if d.chance(2) {
			return "two\nlines"
		}
		return pick(d, d.words...)
	case "c":
		return pick(d, "EUR", "EUR", "eur", "USD")
	case "q":
		return whole(d.IntN(4))
	case "d":
		return whole(d.IntN(6) - 2)
	case "t":
		return whole(60*d.IntN(6) - 120)
	case "f":
		return rat(pick(d, "0", "0", "0.01", "-0.02"))
	}
	return rounded(rat(pick(d, d.numbers...)), f.scale)
}

// fileNames are in byte order, each with its spelling in a record's name.
var fileNames = [][2]string{
	{"10.csv", "10.csv"}, {"9.csv", "9.csv"}, {"Z 100%.csv", "Z%20100%25.csv"}, {"a,b.csv", "a,b.csv"}, {"三月.csv", "三月.csv"},
}

// data gives a side its files and records.
func (d *dice) data(s *side, rows int, files map[string]string) {
	if d.chance(70) {
		s.from = s.name + ".csv"
		files[s.from] = d.file(s, "", s.declared, rows)
		return
	}
	chosen, glob := some(d, 2+d.IntN(3), 0, 1, 2, 3, 4), d.chance(50)
	if glob {
		slices.Sort(chosen)
	}
	var entries []string
	for _, i := range chosen {
		path, fields := s.name+"/"+fileNames[i][0], s.declared
		entry := strconv.Quote(path)
		if len(entries) > 0 && !glob && d.chance(40) {
			fields = only(fields, func(f field) bool { return f.name != "s" && f.name != "m" })
			fields[slices.IndexFunc(fields, func(f field) bool { return f.name == "n" })].scale = 0
			entry = fmt.Sprintf("{from: %s, fields: %s}", entry, fieldsYAML(fields))
		}
		entries = append(entries, entry)
		files[path] = d.file(s, s.name+"/"+fileNames[i][1]+":", fields, pick(d, 0, 1, 1, 1)*rows/len(chosen))
	}
	if s.from = "[" + strings.Join(entries, ", ") + "]"; glob {
		s.from = strconv.Quote(s.name + "/*.csv")
	}
}

func (d *dice) file(s *side, prefix string, fields []field, rows int) string {
	// The memo is not read. It keeps a row of nulls from being a blank row.
	columns := some(d, len(fields)+1, append(slices.Clone(fields), field{name: "memo"})...)
	end := pick(d, "\n", "\n", "\r\n")
	var b strings.Builder
	b.WriteString(strings.Join(each(columns, func(f field) string { return f.name }), ",") + end)
	line := 2
	for range rows {
		r := record{name: prefix + strconv.Itoa(line), cells: map[string]value{}}
		memo, payout := fmt.Sprintf("memo%d", len(s.records)), d.payout()
		cells := each(columns, func(f field) string {
			if f.name == "memo" {
				return memo
			}
			r.cells[f.name] = d.value(s, f)
			if v, ok := payout[f.name].(*big.Rat); ok && f.kind == number {
				r.cells[f.name] = rounded(v, f.scale)
			} else if payout[f.name] != nil {
				r.cells[f.name] = payout[f.name]
			}
			return d.dress(f.spell(r.cells[f.name]))
		})
		if s.maxRejects > 0 && d.chance(6) {
			cells, r.bad = d.spoil(columns, cells, memo)
		}
		written := strings.Join(cells, ",") + end
		if d.chance(3) {
			written += end
		}
		b.WriteString(written)
		line += strings.Count(written, "\n")
		s.records = append(s.records, r)
	}
	if d.chance(20) {
		return strings.TrimSuffix(b.String(), end)
	}
	return b.String()
}

// dress writes a cell in one of the ways that mean the same.
func (d *dice) dress(cell string) string {
	if d.chance(5) {
		cell = " " + cell + "  "
	}
	if strings.ContainsAny(cell, ",\"\n") || d.chance(5) {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

// spoil makes a record unreadable, and says how the rejects file should show it.
func (d *dice) spoil(columns []field, cells []string, memo string) (spoiled, reject []string) {
	if d.chance(25) {
		return append(cells, "extra"), []string{mentions(), mentions(), mentions("cells"), mentions(memo)}
	}
	wrong := map[string]string{"n": "0.12345", "q": "many", "d": "2026-02-30"}
	name := pick(d, slices.Sorted(maps.Keys(wrong))...)
	cells[slices.IndexFunc(columns, func(f field) bool { return f.name == name })] = wrong[name]
	return cells, []string{name, wrong[name], mentions(), mentions(memo)}
}
