package books

import (
	"fmt"
	"slices"
)

// Decoys counts the rows that have no partner, but have the amount of a true row of their side, within a business day of it.
func (b *Books) Decoys() (n int) {
	for _, rows := range b.Rows {
		seen := map[[2]int]bool{}
		for _, r := range rows {
			if r.Match != nil {
				seen[[2]int{r.Cents, openIndex(r.Day)}] = true
			}
		}
		for _, r := range rows {
			if day := openIndex(r.Day); r.Match == nil && (seen[[2]int{r.Cents, day - 1}] || seen[[2]int{r.Cents, day}] || seen[[2]int{r.Cents, day + 1}]) {
				n++
			}
		}
	}
	return n
}

// Tally counts matches. A match is right only if its rows are exactly those of a true one.
type Tally struct{ True, Right, Wrong int }

// Precision is the percentage of the matches made that are right.
func (t Tally) Precision() float64 { return 100 * float64(t.Right) / float64(max(t.Right+t.Wrong, 1)) }

// Recall is the percentage of the true matches that were made.
func (t Tally) Recall() float64 { return 100 * float64(t.Right) / float64(max(t.True, 1)) }

// Add adds another tally to t.
func (t *Tally) Add(other Tally) {
	t.True, t.Right, t.Wrong = t.True+other.True, t.Right+other.Right, t.Wrong+other.Wrong
}

// NoPartner is the kind of a wrong match none of whose rows has a partner.
const NoPartner = "no partner"

// Score is how a run did. A wrong match counts under the kind of its first row that has a partner.
type Score struct {
	Tally
	ByKind, ByPass map[string]Tally

	books *Books
	used  map[*Row]bool
}

// NewScore starts with no match made.
func (b *Books) NewScore() *Score {
	s := &Score{Tally: Tally{True: len(b.Matches)}, ByKind: map[string]Tally{}, ByPass: map[string]Tally{}, books: b, used: map[*Row]bool{}}
	for _, m := range b.Matches {
		count(s.ByKind, m.Kind, Tally{True: 1})
	}
	return s
}

func count(by map[string]Tally, name string, more Tally) {
	more.Add(by[name])
	by[name] = more
}

// Judge counts a match, given the lines of each side. It fails on what no run may do.
func (s *Score) Judge(pass string, lines [2][]int) error {
	var rows []*Row
	for side, all := range s.books.Rows {
		for _, line := range lines[side] {
			if line < 2 || line-2 >= len(all) || s.used[all[line-2]] {
				return fmt.Errorf("wrong result: the match %v has a line that is used twice, or is not in the file", lines)
			}
			rows, s.used[all[line-2]] = append(rows, all[line-2]), true
		}
	}
	kind, verdict := NoPartner, Tally{Wrong: 1}
	if i := slices.IndexFunc(rows, func(r *Row) bool { return r.Match != nil }); i >= 0 {
		m := rows[i].Match
		if kind = m.Kind; len(rows) == len(m.Rows[Ledger])+len(m.Rows[Bank]) && !slices.ContainsFunc(rows, func(r *Row) bool { return r.Match != m }) {
			verdict = Tally{Right: 1}
		}
	}
	s.Add(verdict)
	count(s.ByKind, kind, verdict)
	count(s.ByPass, pass, verdict)
	return nil
}
