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
	dates      [2]*profile
	currencies [2]*profile
}

func (l *links) forget(c *profile) {
	if slices.Contains(l.dates[:], c) {
		l.dates = [2]*profile{}
	}
}

var smallNumber = regexp.MustCompile(`^\d{1,4}$`)

// link prefers a key whose rows also agree on an amount, since any two counters share values.
func link(sides [2]*side) (best links) {
	top := 0.0
	for _, k := range findKeys(sides) {
		l := links{key: k}
		l.compareAmounts(sides)
		score := float64(len(k.pairs)) * (0.1 + float64(l.agreeing)/float64(l.compared))
		isCounter := k.columns[0].all(smallNumber.MatchString)
		if score > top && (l.agreeing > 0 || !isCounter) {
			best, top = l, score
		}
	}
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
			for _, r := range relations {
				n := 0
				for _, rows := range pairs {
					if (r.minor < 0 || columns[r.minor].typ.Kind == column.Text) && r.holds([2]column.Int128{left.numbers[rows[0]], right.numbers[rows[1]]}) {
						n++
					}
				}
				// A column that is named like an amount may agree a little less often.
				if score := n * (20 + like); score > top {
					l.amounts, l.agreeing, top, how = columns, n, score, r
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
