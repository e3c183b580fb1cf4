package account

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// day is the date by which a statement takes its place: its own, if it has one.
func (s *Statement) day() string { return cmp.Or(s.ClosingDate, s.OpeningDate, s.Date) }

func (s *Statement) isDated() bool { return s.ClosingDate+s.OpeningDate != "" }

// start and end are its balances. One that it does not state follows from the other.
func (s *Statement) start() string { return cmp.Or(s.Opening, minus(s.Closing, s.Movements)) }
func (s *Statement) end() string   { return cmp.Or(s.Closing, minus(s.Opening, minus("0", s.Movements))) }

// minus subtracts exactly, and keeps the decimal places of the longer.
func minus(a, b string) string {
	places, numbers := 0, [2]big.Rat{}
	for i, text := range [...]string{a, b} {
		_, fraction, _ := strings.Cut(text, ".")
		places = max(places, len(fraction))
		numbers[i].SetString(cmp.Or(text, "0"))
	}
	return new(big.Rat).Sub(&numbers[0], &numbers[1]).FloatString(places)
}

func isZero(amount string) bool { return strings.Trim(amount, "-0.") == "" }

// arrange puts statements in the order of their dates. Files may list one day's in any order, so their balances settle that.
func arrange(all []*Statement) {
	slices.SortStableFunc(all, func(a, b *Statement) int { return cmp.Compare(a.Date, b.Date) })
	// Runs may lag behind their statements, so an empty day's, which has no date, stays with the one run before it.
	turn, anyDated := "", slices.ContainsFunc(all, (*Statement).isDated)
	for _, s := range all {
		if s.isDated() || !anyDated {
			turn = s.day()
		}
		s.turn = turn
	}
	slices.SortStableFunc(all, func(a, b *Statement) int { return cmp.Compare(a.turn, b.turn) })
	for from, to := 0, 0; from < len(all); from = to {
		for to < len(all) && all[to].turn == all[from].turn {
			to++
		}
		if to-from > 1 {
			at := ""
			if from > 0 {
				at = column.TrimFraction(all[from-1].end())
			}
			link(all[from:to], at)
		}
	}
}

// link orders statements so that each starts where the last ended, from a balance on, as far as they allow.
func link(day []*Statement, at string) {
	starts, ends := map[string][]*Statement{}, map[string]int{}
	for _, s := range day {
		start := column.TrimFraction(s.start())
		starts[start] = append(starts[start], s)
		ends[column.TrimFraction(s.end())]++
	}
	// A chain begins at a balance that is left more often than it is reached.
	heads := []string{at}
	for _, s := range day {
		if start := column.TrimFraction(s.start()); len(starts[start]) > ends[start] {
			heads = append(heads, start)
		}
	}
	for _, s := range day {
		heads = append(heads, column.TrimFraction(s.start()))
	}
	// A balance may recur, so this is Hierholzer's walk, which leaves no loop behind.
	var ordered []*Statement
	for _, head := range heads {
		var path, done []*Statement
		for at = head; len(starts[at]) > 0 || len(path) > 0; {
			if next := starts[at]; len(next) > 0 {
				starts[at], path, at = next[1:], append(path, next[0]), column.TrimFraction(next[0].end())
			} else {
				last := path[len(path)-1]
				path, done, at = path[:len(path)-1], append(done, last), column.TrimFraction(last.start())
			}
		}
		slices.Reverse(done)
		ordered = append(ordered, done...)
	}
	copy(day, ordered)
}

// prove gives the account its findings, and leaves it the statements of the dates that were asked for.
func (a *Account) prove(h *history) {
	arrange(a.Statements)
	var before *Statement
	for _, s := range a.Statements {
		s.Status = Unchecked
		if s.Opening != "" && s.Closing != "" {
			s.Status = Proved
			if off := minus(minus(s.Closing, s.Opening), s.Movements); !isZero(off) {
				a.find(Unbalanced, s, nil, off, fmt.Sprintf("%s opens at %s and closes at %s, but its movements come to %s, a difference of %s; rows may be missing or altered",
					s.name(), s.Opening, s.Closing, s.Movements, off))
			}
		}
		if before != nil {
			a.follow(before, s)
		}
		before = s
	}
	for _, s := range h.bare[a.Side] {
		a.find(NoBalances, s, nil, "", s.name()+" has records and no balances, so nothing proves that date")
	}
	slices.SortStableFunc(a.Findings, func(x, y Finding) int { return cmp.Compare(x.Date, y.Date) })
	a.Statements = slices.DeleteFunc(a.Statements, func(s *Statement) bool { return !h.covers(s.Date) })
}

// follow holds a statement to the one before it.
func (a *Account) follow(before, s *Statement) {
	off := minus(s.start(), before.end())
	switch {
	case s.repeats(before):
		a.find(Repeated, s, before, off, fmt.Sprintf("%s repeats the statement in %s, so its records are counted twice", s.name(), before.name()))
	case !isZero(off):
		opens, closed := "opens at "+s.Opening, "closed at "+before.Closing
		if s.Opening == "" {
			opens = fmt.Sprintf("closes at %s and so opened at %s", s.Closing, s.start())
		}
		if before.Closing == "" {
			closed = fmt.Sprintf("opened at %s and so closed at %s", before.Opening, before.end())
		}
		a.find(Gap, s, before, off, fmt.Sprintf("%s %s, but %s %s, a gap of %s; a statement or some of its rows may be missing",
			s.name(), opens, before.name(), closed, off))
	default:
		if s.Opening == "" && s.Status == Unchecked {
			s.Status = Proved
		}
		if before.Closing == "" && before.Status == Unchecked {
			before.Status = Proved
		}
	}
}

// repeats catches a statement that is sent again, even if its movements cancel out.
func (s *Statement) repeats(other *Statement) bool {
	same := other.Balance
	same.Line = s.Line
	return s.Records > 0 && s.Balance == same && (s.Digest == other.Digest && s.Date != other.Date || s.isDated() && (s.Statement != "" || !isZero(s.Movements)))
}

func (a *Account) find(kind Status, s, before *Statement, difference, detail string) {
	f := Finding{Kind: kind, Date: s.Date, File: s.File, Difference: difference, Detail: detail}
	if before != nil {
		f.EarlierDate, f.EarlierFile = before.Date, before.File
	}
	s.Status, a.Findings = kind, append(a.Findings, f)
}

func (s *Statement) name() string {
	name := s.File
	if s.Line > 0 {
		name += fmt.Sprintf(":%d", s.Line)
	}
	if day := s.day(); day != s.Date {
		return fmt.Sprintf("%s (of %s, run on %s)", name, day, s.Date)
	}
	return fmt.Sprintf("%s (%s)", name, s.Date)
}

func (a *Account) name() string {
	name := "the account of " + a.Side
	if a.Account != "" {
		name = "account " + a.Account
	}
	if a.Currency != "" {
		name += " in " + a.Currency
	}
	return name
}
