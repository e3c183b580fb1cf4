package propose

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/likeness"
	"github.com/tieout/tieout/internal/recon/cause"
	"github.com/tieout/tieout/internal/recon/plan"
)

// tidying is a way to make references alike, as a function and as the same in a plan.
type tidying struct {
	what, format string
	apply        func(string) string
	weak         bool
}

var tidyings = []tidying{
	{"", "%s", nil, false},
	{" apart from case", "upper(%s)", strings.ToUpper, false},
	{" apart from case and punctuation", `regexp_replace(upper(%s), '[^\pL\pN]', '', 'g')`, withoutPunctuation, false},
	{" apart from case, punctuation and leading zeros", `regexp_replace(regexp_replace(upper(%s), '(^|\D)0+', '\1', 'g'), '[^\pL\pN]', '', 'g')`, withoutZeros, false},
	{" apart from a prefix, case, punctuation and leading zeros", `regexp_replace(upper(%s), '^[^1-9]+|[^\pL\pN]', '', 'g')`, withoutPrefix, true},
}

func withoutPunctuation(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, s)
}

func withoutZeros(s string) string {
	inNumber := false
	return withoutPunctuation(strings.Map(func(r rune) rune {
		if inNumber = '1' <= r && r <= '9' || r == '0' && inNumber; r == '0' && !inNumber {
			return -1
		}
		return r
	}, s))
}

func withoutPrefix(s string) string {
	return withoutPunctuation(strings.TrimLeftFunc(s, func(r rune) bool { return r < '1' || r > '9' }))
}

// telling returns the labels of a side that have many values.
func (s *sampledSide) telling() []*label {
	return slices.DeleteFunc(slices.Clone(s.labels), func(l *label) bool { return l.variety <= 0.5 && l.distinct < 100 && !l.isKey })
}

// beside completes a candidate that replaces the plan's key: first with the other
// conditions of the plan's first pass, and then, as a weak one, without them.
func (s *sample) beside(c candidate, dates bool) []candidate {
	var kept []*plan.Condition
	for _, base := range s.bases[:min(len(s.bases), 1)] {
		for _, condition := range base.Where {
			g := s.gauges[condition]
			if condition != s.key && !condition.Summed && !condition.Implied && !slices.Contains(c.Where, condition.Text) &&
				(condition.Kind == plan.Filter || s.isLabel(condition) || dates && g != nil && g.Unit != cause.Number) {
				kept = append(kept, condition)
			}
		}
	}
	c.Ambiguous = skip
	bare := c
	c.Where, bare.weak = slices.Concat(c.Where, texts(kept)), true
	if c.Shape == "" { // a group keeps to one currency by itself
		c.Where, bare.Where = append(c.Where, s.sameCurrency(kept)...), slices.Concat(bare.Where, s.sameCurrency(nil))
	}
	if kept == nil {
		return []candidate{c}
	}
	return []candidate{c, bare}
}

// tidiedReferences pair rows of one amount whose references are written differently, or stand in other fields.
func tidiedReferences(s *sample) []candidate {
	var found ranking
	left, right := s.sides[plan.Left].telling(), s.sides[plan.Right].telling()
	for i, t := range tidyings {
		var others [][]item
		for _, r := range right {
			others = append(others, s.sides[plan.Right].labelled(r, t.apply))
		}
		for _, l := range left {
			items := s.sides[plan.Left].labelled(l, t.apply)
			for k, r := range right {
				isKey := l.isKey && r.isKey
				m := meet(items, others[k])
				if isKey {
					m.pairs = s.newlyAlike(m.pairs, t, l, r)
				}
				// The plan vouches for its own key, unless part of it is cut off.
				if len(m.pairs) == 0 || (!isKey || t.weak) && !m.standsOut(len(left)*len(right)) {
					continue
				}
				where := fmt.Sprintf(t.format+" = "+t.format, s.text(l), s.text(r))
				reason := fmt.Sprintf("%s is the same as %s%s", s.spell(l.Expr), s.spell(r.Expr), t.what)
				c := candidate{pass{Name: "tidied reference", Where: append([]string{where}, s.sameAmount(-1)...)}, reason, t.weak || !l.isKey && !r.isKey}
				if i == 0 {
					c.Name = "other field"
				}
				found.add(len(m.pairs), s.beside(c, true)...)
			}
		}
	}
	return found.best()
}

// newlyAlike drops the pairs whose keys were equal before they were tidied, and which so failed for another reason.
func (s *sample) newlyAlike(pairs [][2]item, t tidying, left, right *label) [][2]item {
	if t.apply == nil {
		return nil
	}
	equal := map[string]bool{}
	for _, p := range meet(s.sides[plan.Left].labelled(left, nil), s.sides[plan.Right].labelled(right, nil)).pairs {
		equal[t.apply(p[0].label)] = true
	}
	return slices.DeleteFunc(pairs, func(p [2]item) bool { return equal[p[0].label] })
}

// alikeInAmount returns some pairs of rows that have the same amount and currency, those of rare amounts first.
func (s *sample) alikeInAmount() (pairs [][2]int) {
	const mostPairs, mostEach = 10_000, 200
	rows := map[item][]int{}
	for i, it := range s.sides[plan.Right].items {
		if it.day = 0; len(rows[it]) < mostEach {
			rows[it] = append(rows[it], i)
		}
	}
	partners := func(i int32) []int {
		it := s.sides[plan.Left].items[i]
		it.day = 0
		return rows[it]
	}
	counts, left := make([]int, len(s.sides[plan.Left].all)), slices.Clone(s.sides[plan.Left].all)
	for _, i := range left {
		counts[i] = len(partners(i))
	}
	slices.SortStableFunc(left, func(a, b int32) int { return counts[a] - counts[b] })
	for _, i := range left {
		for _, j := range partners(i)[:min(counts[i], mostPairs-len(pairs))] {
			pairs = append(pairs, [2]int{int(i), j})
		}
	}
	return pairs
}

// related counts the pairs whose labels have a relation, and reports whether that is more than among unrelated rows.
func related(pairs [][2]int, left, right *label, trials int, holds func(a, b string) bool) (hits int, standsOut bool) {
	test := func(i, j int) bool {
		return left.values[i] != "" && right.values[j] != "" && holds(left.values[i], right.values[j])
	}
	known := map[[2]int]bool{}
	for _, p := range pairs {
		if test(p[0], p[1]) {
			known[p] = true
		}
	}
	if len(known) == 0 {
		return 0, false
	}
	chance := 0.5
	for n := range controlPairs {
		if i, j := drawPair(n, len(left.values), len(right.values)); !known[[2]int{i, j}] && test(i, j) {
			chance++
		}
	}
	if all := len(left.values) * len(right.values); 2*len(known) > all && all > 1 {
		return len(known), false // it holds for most rows, and so tells none apart
	}
	return len(known), cause.StandsOut(int64(len(known)), float64(len(pairs))*chance/controlPairs, float64(trials)/5)
}

// mentions pair rows of one amount if one's reference stands in the other's text.
func mentions(s *sample) []candidate {
	var found ranking
	pairs, left, right := s.alikeInAmount(), s.sides[plan.Left].telling(), s.sides[plan.Right].telling()
	for _, l := range left {
		for _, r := range right {
			labels := [2]*label{l, r}
			for side, reference := range labels {
				for _, t := range tidyings[:2] {
					hits, sure := related(pairs, l, r, len(left)*len(right), func(a, b string) bool {
						const shortest = 3
						part, text := [2]string{a, b}[side], [2]string{b, a}[side]
						if len(part) < shortest || len(part) >= len(text) {
							return false
						}
						if t.apply != nil {
							part, text = t.apply(part), t.apply(text)
						}
						return likeness.ContainsWord(text, part)
					})
					if !sure {
						continue
					}
					where := fmt.Sprintf("contains_word("+t.format+", "+t.format+")", s.text(labels[1-side]), s.text(reference))
					reason := fmt.Sprintf("%s stands in %s", s.spell(reference.Expr), s.spell(labels[1-side].Expr))
					c := candidate{pass{Name: "reference in text", Where: append([]string{where}, s.sameAmount(-1)...)}, reason, !reference.isKey || s.amounts[0] == nil}
					found.add(hits, s.beside(c, true)...)
				}
			}
		}
	}
	return found.best()
}

// similarNames pair rows of one amount whose names are nearly the same.
func similarNames(s *sample) []candidate {
	const least = 8 * likeness.Same / 10
	var found ranking
	var scorer likeness.Scorer
	pairs, left, right := s.alikeInAmount(), s.sides[plan.Left].names(), s.sides[plan.Right].names()
	for _, l := range left {
		for _, r := range right {
			hits, sure := related(pairs, l, r, len(left)*len(right), func(a, b string) bool {
				score, ok := scorer.Score(a, b)
				return ok && score >= least
			})
			if sure && s.amounts[0] != nil {
				where := fmt.Sprintf("similarity(%s, %s) >= 0.8", s.text(l), s.text(r))
				reason := fmt.Sprintf("%s is like %s, and the amounts are equal", s.spell(l.Expr), s.spell(r.Expr))
				found.add(hits, s.beside(candidate{pass{Name: "similar name", Where: append([]string{where}, s.sameAmount(-1)...)}, reason, true}, true)...)
			}
		}
	}
	return found.best()
}

// names returns the labels that are mostly letters. Serial numbers are all alike.
func (s *sampledSide) names() []*label {
	return slices.DeleteFunc(slices.Clone(s.labels), func(l *label) bool {
		var letters, digits int
		for _, value := range l.values {
			for _, r := range value {
				if unicode.IsLetter(r) {
					letters++
				} else if unicode.IsDigit(r) {
					digits++
				}
			}
		}
		return letters <= 2*digits
	})
}
