package expr

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

var seed = flag.Uint64("seed", 1, "seed of the property tests")

func newRand(t *testing.T) *rand.Rand {
	t.Logf("seed %d", *seed)
	return rand.New(rand.NewPCG(*seed, 0))
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

// edgyNumber favours the neighbours of powers of two and ten, and halves.
func edgyNumber(rng *rand.Rand, mostDigits int) column.Int128 {
	for {
		z := shiftBig(column.Int(pick[int64](rng, 0, 1, 5, 15, rng.Int64N(1000), rng.Int64())), rng.IntN(mostDigits+1))
		if rng.IntN(3) == 0 {
			z.Lsh(big.NewInt(1), pick[uint](rng, 31, 32, 62, 63, 63, 64, 126))
		}
		z.Add(z, big.NewInt(rng.Int64N(3)-1))
		if rng.IntN(2) == 0 {
			z.Neg(z)
		}
		if x, fits := column.FromBig(z); fits && z.CmpAbs(column.Pow10(mostDigits).Big()) < 0 {
			return x
		}
	}
}

// roundRat rounds half away from zero, the way one would by hand.
func roundRat(x *big.Rat, places int) *big.Rat {
	unit := new(big.Rat).SetInt(shiftBig(one, max(places, -places)))
	if places > 0 {
		unit.Inv(unit)
	}
	units := new(big.Rat).Quo(x, unit)
	return unit.Mul(unit, truncRat(units.Add(units, big.NewRat(int64(x.Sign()), 2))))
}

func truncRat(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

func TestArithmeticAgainstBigRationals(t *testing.T) {
	rng := newRand(t)
	rat := func() *big.Rat { return new(big.Rat) }
	is := func(b bool) *big.Rat { return big.NewRat(int64(bit(b)), 1) }
	var ev Evaluator
	for range 400 {
		tab := &table{names: []string{"a", "b"}}
		tab.batch.Shape(pick(rng, 1, 1, 8), 2)
		for c := range tab.batch.Cols {
			v, digits := &tab.batch.Cols[c], pick(rng, 4, 12, 19, 19, 38)
			v.Reset(numberType(pick(rng, 0, 0, 2, 4, 19, rng.IntN(39))), tab.batch.Len)
			for r := range tab.batch.Len {
				v.SetNumber(r, edgyNumber(rng, digits))
			}
		}
		as, bs := &tab.batch.Cols[0], &tab.batch.Cols[1]
		valueOf := func(v *column.Vector, r int) *big.Rat {
			return rat().SetFrac(v.Number(r).Big(), shiftBig(one, int(v.Type.Scale)))
		}
		places, scale := rng.IntN(77)-38, rng.IntN(39)
		firstB := string(bs.Append(nil, 0))
		for _, c := range []struct {
			src   string
			scale int
			want  func(a, b *big.Rat) *big.Rat
		}{
			{"a + b", int(max(as.Type.Scale, bs.Type.Scale)), rat().Add},
			{"a - b", int(max(as.Type.Scale, bs.Type.Scale)), rat().Sub},
			{"a * b", int(as.Type.Scale + bs.Type.Scale), rat().Mul},
			{"a / b", int(as.Type.Scale) + 6, func(a, b *big.Rat) *big.Rat { return roundRat(rat().Quo(a, b), int(as.Type.Scale)+6) }},
			{"a % b", int(max(as.Type.Scale, bs.Type.Scale)), func(a, b *big.Rat) *big.Rat { return rat().Sub(a, rat().Mul(b, truncRat(rat().Quo(a, b)))) }},
			{"-a", int(as.Type.Scale), func(a, _ *big.Rat) *big.Rat { return rat().Neg(a) }},
			{"abs(a)", int(as.Type.Scale), func(a, _ *big.Rat) *big.Rat { return rat().Abs(a) }},
			{"trunc(a)", 0, func(a, _ *big.Rat) *big.Rat { return truncRat(a) }},
			{"floor(a)", 0, func(a, _ *big.Rat) *big.Rat { return rat().SetInt(new(big.Int).Div(a.Num(), a.Denom())) }},
			{"-ceil(-a)", 0, func(a, _ *big.Rat) *big.Rat { return rat().SetInt(new(big.Int).Div(a.Num(), a.Denom())) }},
			{fmt.Sprintf("round(a, %d)", places), max(places, 0), func(a, _ *big.Rat) *big.Rat { return roundRat(a, places) }},
			{fmt.Sprintf("a::decimal(%d)", scale), scale, func(a, _ *big.Rat) *big.Rat { return roundRat(a, scale) }},
			{"a < b", 0, func(a, b *big.Rat) *big.Rat { return is(a.Cmp(b) < 0) }},
			{"a <= b", 0, func(a, b *big.Rat) *big.Rat { return is(a.Cmp(b) <= 0) }},
			{"a = b", 0, func(a, b *big.Rat) *big.Rat { return is(a.Cmp(b) == 0) }},
			{"a in (" + firstB + ")", 0, func(a, _ *big.Rat) *big.Rat { return is(a.Cmp(valueOf(bs, 0)) == 0) }},
			{"a > " + firstB, 0, func(a, _ *big.Rat) *big.Rat { return is(a.Cmp(valueOf(bs, 0)) > 0) }},
		} {
			e, errs := tab.compile(c.src)
			if (errs != nil) != (c.scale > column.MaxDigits) || errs == nil && int(e.Type.Scale) != c.scale {
				t.Fatalf("%s over %s and %s: got %v, %v; want scale %d", c.src, as.Type, bs.Type, e, errs, c.scale)
			}
			if errs != nil {
				continue
			}
			ev.Reset()
			out, failures := ev.Eval(e, tab.input(), tab.rows()), 0
			for r := range tab.batch.Len {
				a, b := valueOf(as, r), valueOf(bs, r)
				got, want := failedRow, failedRow
				if b.Sign() != 0 || !strings.ContainsAny(c.src, "/%") {
					x := c.want(a, b)
					if _, fits := column.FromBig(rat().Mul(x, rat().SetInt(shiftBig(one, c.scale))).Num()); fits {
						want = x.RatString()
					}
				}
				if failures += bit(want == failedRow); !out.IsNull(r) {
					got = valueOf(out, r).RatString()
				}
				if got != want {
					t.Fatalf("%s with a=%s b=%s: got %s, want %s", c.src, as.Append(nil, r), bs.Append(nil, r), got, want)
				}
			}
			if len(ev.Failures) != failures {
				t.Fatalf("%s: got failures %v, want %d", c.src, ev.Failures, failures)
			}
		}
	}
}

func TestLikeAgainstRegexp(t *testing.T) {
	rng := newRand(t)
	asRegexp := map[string]string{"a": "a", "店": "店", "%": ".*", "_": ".", "!%": "%", "!_": "_", "!!": "!"}
	for range 5000 {
		var text, pattern, re string
		for range rng.IntN(7) {
			text += pick(rng, "a", "a", "a", "店", "%", "_", "!")
		}
		for range rng.IntN(6) {
			part := pick(rng, "a", "a", "店", "%", "%", "%", "_", "!%", "!_", "!!")
			pattern, re = pattern+part, re+asRegexp[part]
		}
		want := regexp.MustCompile("^" + re + "$").MatchString(text)
		if matchLike(text, pattern, "!") != want {
			t.Fatalf("%q like %q is not %v", text, pattern, want)
		}
		if parts := compileLike(pattern, "!"); parts != nil && len(parts.choose([]int32{0}, []string{text}, everyRow, onlyRow)) != bit(want) {
			t.Fatalf("%q like %q, once compiled, is not %v", text, pattern, want)
		}
	}
}

func TestEveryByteOfAConstantCounts(t *testing.T) {
	const letters = "abcdefghij"
	var ev Evaluator
	for size := 1; size <= len(letters); size++ {
		word := letters[:size]
		rows := []string{"s text", word, word + "x", "'" + word[:size-1] + "'"}
		for i := range size {
			rows = append(rows, word[:i]+"X"+word[i+1:])
		}
		tab := readTable(t, strings.Join(rows, "\n"))
		for src, want := range map[string][]int32{
			"s = '" + word + "'": {0}, "s <> '" + word + "'": tab.rows()[1:], "s like '" + word + "%'": {0, 1},
		} {
			if got := ev.Filter(tab.must(t, src), tab.input(), tab.rows()); !slices.Equal(got, want) {
				t.Errorf("%s over %q keeps rows %v", src, rows[1:], got)
			}
		}
	}
}

const mixedTable = `
n integer            | x decimal(2)                            | s text | d date     | at timestamp        | p boolean
1                    | 1.00                                    | a      | 2026-01-31 | 2026-01-31 00:00:00 | true
0                    | -0.50                                   | 12     |            | 1969-07-20 20:17:40 | false
                     | 2.50                                    | 南京a  | 9999-12-31 |                     | true
-3                   |                                         | ''     | 0000-01-01 | 9999-12-31 23:59:59 |
9223372036854775807  | 0.00                                    |        | 2024-02-29 | 2026-03-08 02:30:00 | false
2                    | 999999999999999999999999999999999999.99 | %a     | 2026-01-31 | 0000-01-01 00:00:00 | true
-9223372036854775808 | -92233720368547758.08                   | A_     | 1970-01-01 | 2026-11-01 01:30:00 |
`

// shapes gives, for each sort of value, some leaves and some ways to compute it.
// A capital stands for a Number, an Integer, Text, a Date or timestamp, or a Boolean.
var shapes = map[rune][2][]string{
	'N': {{"n", "x", "x", "0", "2.5", "null"},
		{"I", "(N + N)", "(N - N)", "(N * I)", "(N % N)", "round(N / N, 2)", "abs(N)", "(- N)", "least(N, N, N)", "greatest(N, N)",
			"coalesce(N, N)", "nullif(N, N)", "case when B then N when B then N else N end", "case T when 'a' then 1 when '' then 2.5 else N end",
			"try_cast(T as decimal(1))", "epoch(D)"}},
	'I': {{"n", "n", "1", "-2"},
		{"length(T)", "floor(N)", "sign(N)", "strpos(T, T)", "year(D)", "(date(D) - date(D))", "cast(B as integer)", "cast(T as integer)", "date_diff('week', D, D)"}},
	'T': {{"s", "s", "'a'", "'%'"},
		{"(T || N)", "concat(T, D, B)", "upper(T)", "substr(T, I, I)", "right(T, I)", "lpad(T, I, T)", "replace(T, T, T)", "split_part(T, T, I)",
			"trim(T, T)", "reverse(T)", "coalesce(T, T)", "least(T, T)", "case N when N then T end", "regexp_extract(T, 'a|1')", "strftime(D, '%y%j')"}},
	'D': {{"d", "at", "date '2026-01-31'"},
		{"(date(D) + I)", "(D - I * interval '1 hour')", "add_months(D, I)", "date_trunc('quarter', D)", "last_day(D)", "coalesce(D, D)",
			"greatest(D, D)", "to_timestamp(N)", "convert_tz(D, '+08', 'America/New_York')"}},
	'B': {{"p", "p", "true"},
		{"(N < N)", "(N = N)", "(T >= T)", "(D <> D)", "(B and B)", "(B or B or B)", "(not B)", "(not (B and B))", "(N between N and N)", "(N in (N, N))",
			"(N not in (1, 2.5))", "(T like T)", "(T like '%a')", "(T is null)", "(N is distinct from N)", "(B = B)", "coalesce(B, B)"}},
}

func randomExpression(rng *rand.Rand, sort rune, depth int) string {
	shape := pick(rng, shapes[sort][bit(depth > 0 && rng.IntN(5) > 0)]...)
	var b strings.Builder
	for _, r := range shape {
		if _, ok := shapes[r]; ok {
			b.WriteString(randomExpression(rng, r, depth-1))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func TestRowsDoNotAffectOneAnother(t *testing.T) {
	rng, tab := newRand(t), readTable(t, mixedTable)
	var ev Evaluator // shared, so that each expression meets the scratch that others left
	const tries = 3000
	valid := 0
	for range tries {
		// Some fail to check, over constants such as 1 / 0.
		if e, errs := tab.compile(randomExpression(rng, pick(rng, 'N', 'T', 'D', 'B', 'B'), 3)); errs == nil {
			valid++
			if crossCheck(t, &ev, tab, e); t.Failed() {
				return
			}
		}
	}
	if valid < tries*3/4 {
		t.Errorf("only %d of %d expressions were valid", valid, tries)
	}
}

func FuzzExpression(f *testing.F) {
	for _, file := range caseFiles(f) {
		for _, line := range file.lines {
			if isExpression(line) {
				f.Add(line)
			}
		}
	}
	rng := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		f.Add(randomExpression(rng, 'B', 2))
	}
	tables := []*table{readTable(f, mixedTable)}
	for _, file := range caseFiles(f) {
		tables = append(tables, file.table)
	}
	f.Fuzz(func(t *testing.T, src string) {
		var ev Evaluator
		for _, tab := range tables {
			e, errs := tab.compile(src)
			for _, err := range errs {
				if err.Offset < 0 || err.Offset > len(src) || err.Problem == "" {
					t.Errorf("%q: unusable error %#v", src, err)
				}
			}
			if errs == nil {
				crossCheck(t, &ev, tab, e)
			}
		}
	})
}
