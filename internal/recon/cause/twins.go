package cause

import (
	"fmt"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/summary"
)

// MostTwins is how many breaks of one amount, whose references are anagrams, are still compared.
const MostTwins = 64

// Twin is a break among those of one amount whose references are anagrams.
type Twin struct {
	Side      int
	Order     int64
	Reference string
	Currency  string
	Fields    uint64 // a hash of them all
	Free      bool   // no break of the other side has its reference

	// What Compare found: whether it repeats an earlier row, or else the row whose reference it garbles.
	Copy    bool
	Partner *Twin
}

// Anagram returns a hash that does not depend on the order of a text's bytes.
func Anagram(text string) (hash uint64) {
	for i := range len(text) {
		hash += row.Mix(uint64(text[i]))
	}
	return hash
}

// Compare finds copies and transposed references among twins, which are in file order.
func (r *Reference) Compare(twins []Twin) {
	var partners [MostTwins]int
	for i := range twins {
		t := &twins[i]
		t.Copy = slices.ContainsFunc(twins[:i], func(u Twin) bool { return u.Side == t.Side && u.Fields == t.Fields })
	}
	var near, swaps int64
	for i, t := range twins {
		for j, u := range twins[:i] {
			if !t.Free || !u.Free || t.Copy || u.Copy || t.Reference == u.Reference {
				continue
			}
			if near++; t.Side != u.Side && areTransposed(t.Reference, u.Reference) {
				partners[i], partners[j] = sole(partners[i], j), sole(partners[j], i)
			}
		}
	}
	for i, j := range partners[:len(twins)] {
		if j > 0 && partners[j-1] == i+1 {
			twins[i].Partner, swaps = &twins[j-1], swaps+1
		}
	}
	r.swaps.Add(swaps / 2)
	r.others.Add(near - swaps/2)
}

// sole notes a candidate as its index plus one, or as -1 if it is not the first.
func sole(noted, index int) int {
	if noted != 0 {
		return -1
	}
	return index + 1
}

// areTransposed reports whether two texts differ only by the order of two neighbouring digits.
func areTransposed(a, b string) bool {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && isDigit(a[i]) && isDigit(b[i]) && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// Transposition returns the cause of the partners that Compare found, or nil if
// chance would give as many. Among serial numbers, each has such neighbours.
func (r *Reference) Transposition(breaks [2]int64, rows int64) *Cause {
	expected := float64(r.others.Load()) + 1
	if _, sharing, pairs := r.beside.repeats(plan.Left, plan.Right); pairs > 0 {
		neighbours := math.Log10(float64(rows)) + 1
		expected = min(expected, float64(breaks[0])*float64(breaks[1])*sharing/pairs*neighbours/float64(rows))
	}
	if !isNoAccident(r.swaps.Load(), expected) {
		return nil
	}
	return &Cause{
		Kind: summary.CauseTransposedReference, Paired: true, Agreeing: true, Opposite: r.opposite,
		Sentence: fmt.Sprintf("two digits are transposed between %s and %s", r.Shown[plan.Left][0], r.Shown[plan.Right][0]),
	}
}

// Duplicate is the cause of a side's rows that repeat another.
func Duplicate(s *plan.Side) *Cause {
	return &Cause{Kind: summary.CauseDuplicate, Sentence: s.Name + " has duplicates of other rows"}
}

// CountTaken counts a break whose counterpart under some pass went to another row.
func (k *Keys) CountTaken(side, pass int) { k.passes[pass].taken[side].Add(1) }

// KeepsKey reports whether a counterpart that was taken under a pass can only have gone to a row with the
// same key. After an offset, a group or a pass on other fields, it may have gone to any.
func (k *Keys) KeepsKey(pass int) bool { return pass == 0 || pass < k.referenced }

// NeedsEchoes reports whether the first pass on the reference does not keep its key, so that duplicates must be looked for.
func (k *Keys) NeedsEchoes() bool { return k.Reference != nil && k.referenced == 0 }

// ShowsDuplicates reports, for each pass, whether such breaks of a side are
// duplicates: whether its key is too rare among the used rows to recur by itself.
func (k *Keys) ShowsDuplicates(side int, breaks, used int64) []bool {
	shows := make([]bool, len(k.passes))
	for i := range k.passes {
		p := &k.passes[i]
		taken := p.taken[side].Load()
		if p.probe == nil || taken == 0 || k.plan.Passes[i].Many[side] {
			continue
		}
		share, sharing, pairs := p.probe.repeats(side)
		if slices.Contains(p.references, k.Reference) {
			shows[i] = share <= 0.02 || StandsOut(taken, share*float64(breaks), 1)
		} else {
			shows[i] = StandsOut(taken, float64(breaks)*min(1, float64(used)*(sharing+1)/(pairs+1)), 1)
		}
	}
	return shows
}
