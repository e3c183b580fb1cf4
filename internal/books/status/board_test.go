package status_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/books/status"
	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/fault"
)

var must = bookstest.Must

func asJSON(value any, err error) string {
	text, _ := json.Marshal(value)
	return fmt.Sprint(string(text), err)
}

func allBreaks(t *testing.T, s books.Session) (all []books.Break) {
	must(t, s.Read(t.Context(), "test", func(tx *books.Tx) error {
		return tx.Each(`SELECT `+books.BreakColumns+` FROM breaks ORDER BY id`, nil, func(scan books.Scan) error {
			all = append(all, books.Break{})
			return books.ScanBreak(scan, &all[len(all)-1])
		})
	}))
	return all
}

// unpaid names about so many sales, most of which it names again when it is asked twice.
func unpaid(random *rand.Rand, day, n int) (ids []string) {
	for i := range n {
		if random.IntN(10) > 0 {
			ids = append(ids, fmt.Sprint("never", day, "-", i))
		}
	}
	return ids
}

func TestTheBoardKeepsUpWithEveryKindOfChange(t *testing.T) {
	const seed = 1
	s, board, random := bookstest.New(t), new(status.Board), rand.New(rand.NewPCG(seed, 1))
	ctx, last := t.Context(), 1
	shop.Run(t, s, 1, unpaid(random, 1, 700)...) // which is several pieces
	for step := range 40 {
		all := allBreaks(t, s)
		some := func(state books.State) (sel breaks.Selection) {
			for _, at := range random.Perm(len(all)) {
				if all[at].State == state && len(sel.IDs) < 3 {
					sel.IDs = append(sel.IDs, all[at].ID)
				}
			}
			return sel
		}
		var err error
		switch step % 8 {
		case 0:
			last += 1 + random.IntN(2)
			shop.Run(t, s, last, unpaid(random, last, 5)...)
		case 1, 6:
			_, err = breaks.Assign(ctx, s, some(books.Opened), []string{"ann", "Ann", "bo"}[random.IntN(3)], "")
		case 2:
			sel := some(books.Opened)
			if _, err = breaks.WriteOff(ctx, s, sel, "lost"); err == nil {
				_, err = breaks.Approve(ctx, bookstest.As(s, "bo"), sel, "")
			}
		case 3:
			day := 1 + random.IntN(last)
			shop.Run(t, s, day, unpaid(random, day, map[bool]int{true: 700, false: 5}[day == 1])...)
		case 4:
			_, err = breaks.Reopen(ctx, s, some(books.WrittenOff), "found")
		case 5:
			_, err = breaks.Unmatch(ctx, s, some(books.Cleared), "wrong")
		case 7:
			o := period.Options{Through: shop.Date(max(1, last-4)), DryRun: true}
			want := asJSON(period.Close(ctx, s, o))
			if o.Board = board; asJSON(period.Close(ctx, s, o)) != want {
				t.Fatalf("seed %d, step %d: the close differs from %s", seed, step, want)
			}
			o.DryRun = false
			_, err = period.Close(ctx, s, o)
		}
		if fault.In(err) == nil { // a selection may be empty
			must(t, err)
		}
		if random.IntN(4) > 0 {
			compare(t, s, board, fmt.Sprintf("seed %d, step %d", seed, step))
		}
	}
}

// compare holds the board against a reading of every break.
func compare(t *testing.T, s books.Session, board *status.Board, when string) {
	t.Helper()
	for _, o := range []status.Options{{}, {From: shop.Date(2), Through: shop.Date(5), AsOf: shop.Date(20)}} {
		if got, want := asJSON(board.Report(t.Context(), s, o)), asJSON(status.Of(t.Context(), s, o)); got != want {
			t.Fatalf("%s:\n got %s\nwant %s", when, got, want)
		}
	}
	all := allBreaks(t, s)
	trends, err := board.Trends(t.Context(), s, status.Window{})
	must(t, err)
	for _, p := range trends.Points {
		var sum figures.Sum
		ages := make([]int64, len(trends.AgeStarts))
		for _, b := range all {
			if b.Date <= p.Date && (b.State == books.Opened || b.EndedOn > p.Date) {
				at, _ := slices.BinarySearch(trends.AgeStarts, books.DaysBetween(b.Date, p.Date)+1)
				ages[at-1]++
				must(t, sum.Add(b.Amount))
			}
		}
		if !slices.Equal(p.Ages, ages) || p.Amounts[""] != sum.String() {
			t.Fatalf("%s: %s has %v for %v, not %v for %s", when, p.Date, p.Ages, p.Amounts, ages, sum.String())
		}
	}
	day, err := board.Day(t.Context(), s)
	must(t, err)
	mine := int64(len(slices.DeleteFunc(all, func(b books.Break) bool { return b.State != books.Opened || !strings.EqualFold(b.Assignee, "ann") })))
	for _, a := range day.Assigned {
		mine -= a.Open
	}
	if mine != 0 || len(trends.Points) == 0 {
		t.Fatalf("%s: %v is off by %d, with %d points", when, day.Assigned, mine, len(trends.Points))
	}
}

func TestTheCalendarSaysWhatBecameOfEachDate(t *testing.T) {
	s, board := bookstest.New(t), new(status.Board)
	if grid, err := board.Grid(t.Context(), s, status.Window{}, status.Expansion{}); err != nil || len(grid.Rows) > 0 {
		t.Fatalf("empty books give %v, %v", grid, err)
	}
	for _, day := range []int{1, 2, 3, 5} {
		shop.Run(t, s, day)
	}
	shop.Run(t, s, 2, "extra")
	shop.Run(t, s, 2)
	_, err := period.Close(t.Context(), s, period.Options{Through: shop.Date(1)})
	must(t, err)
	grid, err := board.Grid(t.Context(), s, status.Window{Through: shop.Date(6), Days: 7}, status.Expansion{})
	must(t, err)
	var got []string
	for _, c := range grid.Rows[0].Cells {
		got = append(got, string(c.Outcome)+map[bool]string{true: "+restated"}[c.Restated]+map[bool]string{true: "+closed"}[c.Closed])
	}
	if want := "none overdue+closed tied_out+restated overdue skipped overdue none"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
	day, err := board.Day(t.Context(), s)
	must(t, err)
	if skipped := day.Plans[0].Skipped; day.Date != shop.Date(5) || day.MatchRate != "50.00" || len(skipped) != 1 || skipped[0].String() != shop.Date(4) {
		t.Errorf("the day is %s", asJSON(day, nil))
	}
}

// noRules leaves live breaks alone.
type noRules struct{}

func (noRules) Due(b *books.Break) string                    { return b.Date }
func (noRules) Apply(map[int64]*books.Shape, []*books.Break) {}

func TestLiveBreaksAreCountedApart(t *testing.T) {
	s, board := bookstest.New(t), new(status.Board)
	shop.Run(t, s, 1)
	sighting := func(name string, ended bool) breaks.Sighting {
		return breaks.Sighting{Finding: name, Ended: ended, Date: "2020-01-01", Shape: &books.Shape{Side: "till"}, Cells: "[]", Amount: "1.00"}
	}
	for i, report := range [][]breaks.Sighting{{sighting("a", false), sighting("b", false)}, {sighting("a", true)}} {
		must(t, s.Write(t.Context(), "test", func(tx *books.Tx) error {
			series, err := tx.LiveSeries("shop", "")
			must(t, err)
			must(t, tx.Revise(series))
			return breaks.Report(tx, series, noRules{}, report)
		}))
		day, err := board.Day(t.Context(), s)
		must(t, err)
		if live := day.Plans[1]; day.Open != 2 || !live.Live || live.Overdue != int64(2-i) {
			t.Errorf("the day is %s", asJSON(day, nil))
		}
	}
}

func TestTheBoardStartsAgainAfterARestore(t *testing.T) {
	s, board, path := bookstest.New(t), new(status.Board), filepath.Join(t.TempDir(), "backup")
	shop.Run(t, s, 1)
	_, err := upkeep.Backup(t.Context(), s, path)
	must(t, err)
	shop.Run(t, s, 2, "lost")
	compare(t, s, board, "before")
	archive, err := upkeep.OpenArchive(t.Context(), path)
	must(t, err)
	defer archive.Close()
	_, err = upkeep.Restore(t.Context(), s, archive, true)
	must(t, err)
	compare(t, s, board, "after")
}
