package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// links are the columns by which two sides are to be compared. Any may be nil.
type links struct {
	key        *key
	amounts    [2]*profile
	opposite   bool
	minor      *profile // the amount that is in hundredths, if one is
	agreeing   int      // of the key's pairs that were compared, how many have the same amount
	compared   int
	chance     int           // how many would agree if they were paired anyhow
	summed     [2]bool       // the side's rows of one key add up to the amount
	further    [][2]*profile // more columns of the key
	dates      [2]*profile
	currencies [2]*profile
}

func (l *links) forget(c *profile) {
	if slices.Contains(l.dates[:], c) {
		l.dates = [2]*profile{}
	}
}

func (l *links) comparesAmounts() bool {
	return l.amounts[0] != nil && l.amounts[1] != nil && (l.key == nil || l.agreeing > 0)
}

// isCounter reports whether a column only numbers its rows.
func (c *profile) isCounter() bool {
	steps := 0
	for r := 1; r < len(c.numbers); r++ {
		if c.numbers[r].Sub(c.numbers[r-1]) == column.Pow10(numberScale) {
			steps++
		}
	}
	return c.isNumber && 2*steps >= len(c.numbers) && c.numbers[0].Less(column.Pow10(numberScale+1))
}

// link prefers a key whose rows agree on an amount more than by chance, since any two counters share values.
func link(sides [2]*side) (best links) {
	top := 0.0
	for _, k := range findKeys(sides) {
		l := links{key: k}
		l.compareAmounts(sides)
		score := float64(len(k.pairs)) * (0.1 + float64(max(l.agreeing-l.chance, 0))/float64(l.compared))
		if k.columns[0].isCounter() && k.columns[1].isCounter() {
			score /= 20
			if 2*l.agreeing < l.compared && likeliestAmount(sides[0].columns) != nil && likeliestAmount(sides[1].columns) != nil {
				continue
			}
		}
		if score > top {
			best, top = l, score
		}
	}
	best.widenKey(sides)
	for i, s := range sides {
		if best.agreeing == 0 {
			best.amounts[i] = likeliestAmount(s.columns)
		}
		best.dates[i], best.currencies[i] = first(s.columns, (*profile).isDate), first(s.columns, (*profile).isCurrency)
	}
	if best.key == nil && best.amounts[0] != nil && best.amounts[1] != nil {
		best.opposite = sharedAmounts(best.amounts, true) > sharedAmounts(best.amounts, false)
	}
	for i, c := range best.amounts {
		if c != nil && c.typ.Kind == column.Text {
			c.typ = column.DecimalType(2)
		}
		if best.key != nil {
			best.key.columns[i].typ = column.Type{Kind: column.Text}
		}
	}
	return best
}

// widenKey adds the columns that both sides have, if the key repeats on both and they make it unique.
func (l *links) widenKey(sides [2]*side) {
	repeats := func(columns ...*profile) bool {
		seen := map[string]bool{}
		for r := range columns[0].values {
			seen[columns[0].values[r]+"\x00"+columns[len(columns)-1].values[r]] = true
		}
		return 10*len(seen) < 9*len(columns[0].values)
	}
	if l.key == nil || !repeats(l.key.columns[0]) || !repeats(l.key.columns[1]) {
		return
	}
	for _, left := range sides[0].columns {
		for _, right := range sides[1].columns {
			isText := left.typ.Kind == column.Text && right.typ.Kind == column.Text && left != l.amounts[0]
			if pair := [2]*profile{left, right}; isText && l.further == nil && !repeats(l.key.columns[0], left) && !repeats(l.key.columns[1], right) &&
				2*len(share(pair, [2]reading{}, [2]map[string]int{left.distinct, right.distinct}).pairs) > len(left.distinct) {
				l.further, l.summed = append(l.further, pair), [2]bool{}
			}
		}
	}
}

// sums gives the first row of each key the total of its rows. It is nil if no key repeats.
func (c *profile) sums(key *profile) []column.Int128 {
	if len(key.distinct) == len(key.values) {
		return nil
	}
	sums := make([]column.Int128, len(c.numbers))
	for r, text := range key.values {
		if first, ok := key.distinct[text]; ok {
			sums[first] = sums[first].Add(c.numbers[r])
		}
	}
	return sums
}

func first(columns []*profile, test func(*profile) bool) *profile {
	if i := slices.IndexFunc(columns, test); i >= 0 {
		return columns[i]
	}
	return nil
}

func (c *profile) isDate() bool { return c.numbers != nil && !c.isNumber }

var (
	currencyWords = regexp.MustCompile(`currenc|ccy|devise|divisa|monn|w[aä]hrung|valuta|币`)
	currencyCode  = regexp.MustCompile(`^[A-Za-z]{3}$`)
)

func (c *profile) isCurrency() bool {
	return len(c.distinct) > 0 && !c.hasGaps && c.all(currencyCode.MatchString) && (currencyWords.MatchString(c.name) || strings.HasPrefix(c.name, "cur"))
}

// relation is how two amounts that mean the same are written.
type relation struct {
	opposite bool
	minor    int // the side that is in hundredths, or -1
}

var relations = []relation{{false, -1}, {true, -1}, {false, 0}, {false, 1}, {true, 0}, {true, 1}}

func (r relation) holds(x [2]column.Int128) bool {
	if r.minor >= 0 {
		x[1-r.minor], _ = x[1-r.minor].Shift(2)
	}
	if r.opposite {
		x[1] = x[1].Neg()
	}
	return x[0] == x[1] && x[0] != column.Int128{}
}

// count returns how many pairs agree, if each left row takes the right row of so many pairs on.
func (r relation) count(numbers [2][]column.Int128, pairs [][2]int, shift int) (n int) {
	for i, rows := range pairs {
		if shift < len(pairs) && r.holds([2]column.Int128{numbers[0][rows[0]], numbers[1][pairs[(i+shift)%len(pairs)][1]]}) {
			n++
		}
	}
	return n
}

// compareAmounts finds the numbers that agree most often in rows with the same key.
func (l *links) compareAmounts(sides [2]*side) {
	const mostPairs = 1000
	pairs, top, how := l.key.pairs[:min(len(l.key.pairs), mostPairs)], 0, relation{}
	l.compared = len(pairs)
	for _, left := range sides[0].columns {
		for _, right := range sides[1].columns {
			columns := [2]*profile{left, right}
			like := left.amountLikeness() + right.amountLikeness()
			if like == 0 || !left.isNumber || !right.isNumber || left == l.key.columns[0] || right == l.key.columns[1] {
				continue
			}
			for _, summed := range [][2]bool{{}, {true, false}, {false, true}} {
				numbers := [2][]column.Int128{left.numbers, right.numbers}
				if i := slices.Index(summed[:], true); i >= 0 {
					if numbers[i] = columns[i].sums(l.key.columns[i]); numbers[i] == nil {
						continue
					}
				}
				for _, r := range relations {
					if r.minor >= 0 && columns[r.minor].typ.Kind != column.Text {
						continue
					}
					// A column that is named like an amount may agree a little less often.
					if n := r.count(numbers, pairs, 0); n*(20+like) > top {
						l.amounts, l.agreeing, l.chance, l.summed, top, how = columns, n, r.count(numbers, pairs, 1), summed, n*(20+like), r
					}
				}
			}
		}
	}
	if l.opposite = how.opposite; l.agreeing > 0 && how.minor >= 0 {
		l.minor = l.amounts[how.minor]
	}
}

func sharedAmounts(amounts [2]*profile, opposite bool) (n int) {
	seen := map[column.Int128]bool{}
	for _, x := range amounts[0].numbers {
		if opposite {
			x = x.Neg()
		}
		seen[x] = true
	}
	for _, x := range amounts[1].numbers {
		if seen[x] {
			n++
		}
	}
	return n
}
