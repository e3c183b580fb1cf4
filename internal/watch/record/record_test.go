package record_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/record"
	. "github.com/tieout/tieout/internal/watch/record/recordtest"
)

func TestTheBooksHaveEachFindingsLastWordThroughStops(t *testing.T) {
	t.Parallel()
	const seed = 7
	random, r := rand.New(rand.NewPCG(seed, 0)), New(t, "")
	stop, want := r.Start(r.Board), map[string]string{}
	for round := range int64(30) {
		var findings []job.Finding
		for range random.IntN(150) {
			n := random.IntN(200)
			f, open := Break(fmt.Sprint("key'", n), At(round)), "open"
			switch n % 3 {
			case 0:
				f, open = Unreadable(f.Key, f.Time), record.Held
			case 1:
				f.Kind, f.Evidence = job.Violation, fmt.Appendf(nil, `{"round":%d}`, round)
			}
			if random.IntN(3) > 0 {
				want[f.Key] = open
			} else if f = Ended(f, f.Time); want[f.Key] != "" {
				want[f.Key] = "cleared"
			}
			findings = append(findings, f)
		}
		switch random.IntN(3) {
		case 0:
			r.Record(At(round), findings...)
		case 1:
			r.Publish(At(round), findings...)
		default:
			r.Publish(At(round), findings...)
			Must(t, stop())
			stop = r.Start(r.Board)
		}
	}
	r.Record(At(100))
	if got := r.States(r.Board); !maps.Equal(got, want) {
		t.Errorf("with seed %d the books have\n%v\nwant\n%v", seed, got, want)
	}
	entries := r.Audit()
	for i := range int64(5) {
		r.Record(At(101 + i))
	}
	Must(t, stop())
	r.Start(r.Board)
	if r.Record(At(200)); r.Audit() != entries {
		t.Error("an idle watch, or its restart, added to the log")
	}

	bookstest.Tamper(t, r.Watch.Books, `DELETE FROM quarantine WHERE state = 'held'`)
	if verdict, err := audit.Verify(t.Context(), r.Books(), audit.Options{Memory: 32 << 20}); err != nil || verdict.Verified {
		t.Errorf("the audit passes books whose quarantine was emptied: %v", err)
	}
}

func TestAnOldOwnerIsFenced(t *testing.T) {
	t.Parallel()
	r := New(t, "")
	Must(t, r.Start(r.Board)())
	old := make(chan error, 1)
	go func() { old <- record.Duty(r.Watch).Run(t.Context(), r.Board) }()
	r.Record(At(1), Break("a", At(1)))
	first, err := record.Recorded.Get(r.View, "")
	Must(t, err)
	r.Start(r.Process(r.Watch.Books, ""))
	Must(t, r.Bus.Notes().Await(t.Context(), func() (bool, error) {
		now, err := record.Recorded.Get(r.View, "")
		return now != first, err
	}))
	r.Record(At(2), Ended(Break("a", 0), At(2)), Break("b", At(2)))
	if err := <-old; !errors.Is(err, bus.ErrFenced) {
		t.Errorf("the old owner ended with %v", err)
	}
	if got := r.States(r.Board); !maps.Equal(got, map[string]string{"a": "cleared", "b": "open"}) {
		t.Errorf("the books have %v", got)
	}
	r.Audit()
}

func TestOtherBooksAreRefusedUntilTheyAreCaughtUp(t *testing.T) {
	t.Parallel()
	r := New(t, "")
	stop := r.Start(r.Board)
	r.Record(At(1), Break("a", At(1)), Unreadable("q", At(1)))
	Must(t, stop())
	other := r.Process(bookstest.Where(t), "")
	bookstest.Open(t, other.Watch.Books, books.Options{Create: true, Files: t.TempDir()})
	if err := record.Each(t.Context(), other, nil); err == nil || !strings.Contains(err.Error(), "not the books that the watch records in") {
		t.Errorf("other books give %v", err)
	}
	r.Start(other)
	r.Record(At(2), Break("b", At(2)))
	if got := r.States(other); len(got) != 3 {
		t.Errorf("the new books have %v", got)
	}
}

func TestAFolderThatIsWipedUnderTheDutyIsFilledAgain(t *testing.T) {
	t.Parallel()
	r, dir := New(t, ""), filepath.Join(t.TempDir(), "books")
	b := r.Process(dir, "")
	r.Start(b)
	r.Record(At(1), Break("a", At(1)))
	Must(t, os.RemoveAll(dir))
	r.Record(At(2), Break("b", At(2)))
	if got := r.States(b); len(got) != 2 {
		t.Errorf("the new books have %v", got)
	}
}

func TestFindingsThatTheBusHasLostAreQuarantined(t *testing.T) {
	t.Parallel()
	r := New(t, "")
	stop := r.Start(r.Board)
	r.Record(At(1), Break("a", At(1)))
	Must(t, stop())
	r.Publish(At(2), Break("lost", At(2)))
	b := r.Process(r.Watch.Books, "")
	forgot := &forgetful{Bus: b.Bus, reading: make(chan struct{})}
	b.Bus = forgot
	r.Start(b)
	<-forgot.reading
	r.Record(At(3), Break("b", At(3)))
	var got []string
	Must(t, record.Each(t.Context(), r.Board, func(f *record.Finding) error {
		got = append(got, f.Subject+" "+f.Reason+" "+f.When())
		return nil
	}))
	if len(got) != 3 || got[2] != "books findings_lost any" {
		t.Errorf("the books have %q", got)
	}
}

// forgetful has kept nothing so far.
type forgetful struct {
	bus.Bus
	reading chan struct{}
}

func (f *forgetful) Read(ctx context.Context, from bus.Start) (bus.Reader, error) {
	if from.Since != bus.Oldest {
		return nil, bus.ErrExpired
	}
	defer close(f.reading)
	from.Since = bus.Latest
	return f.Bus.Read(ctx, from)
}

func TestAFreshStateTakesTheBooksOverForGood(t *testing.T) {
	t.Parallel()
	old := New(t, "")
	stop := old.Start(old.Board)
	old.Record(At(1), Break("a", At(1)), Break("b", At(1)))
	Must(t, stop())
	fresh := New(t, "")
	b := fresh.Process(old.Watch.Books, "")
	fresh.Start(b)
	fresh.Record(At(2), Break("a", At(1)), Break("c", At(2)))
	if got := fresh.States(b); len(got) != 3 {
		t.Errorf("the books have %v", got)
	}
	if err := record.Duty(old.Watch).Run(t.Context(), old.Board); err == nil || !strings.Contains(err.Error(), "has taken over these books") {
		t.Errorf("the old state gives %v", err)
	}
	if err := record.Each(t.Context(), old.Board, nil); !errors.Is(err, record.ErrBehind) {
		t.Errorf("reading for the old state gives %v", err)
	}
}

func TestAStormIsRecordedInSeveralLots(t *testing.T) {
	t.Parallel()
	const count = 450
	r, bulk := New(t, ""), fmt.Appendf(nil, "%q", strings.Repeat("x", 64<<10))
	findings := storm(0, count)
	for some := range slices.Chunk(findings, 30) {
		for i := range some {
			some[i].Evidence = bulk
		}
		r.Publish(At(0), some...)
	}
	r.Start(r.Board)
	r.Record(At(1), Ended(findings[0], At(1)))
	if got := r.States(r.Board); len(got) != count || got["id=0"] != "cleared" {
		t.Errorf("the books have %d of %d, and the first is %s", len(got), count, got["id=0"])
	}
	r.Audit()
}

func storm(from, n int) (findings []job.Finding) {
	for i := from; i < from+n; i++ {
		f := Break(fmt.Sprint("id=", i), At(0)+int64(i))
		f.MatchKey, f.Detail = fmt.Sprint("ORDER-", i), "no row of shop has this key"
		f.Amount, f.Evidence = fmt.Sprintf("%d.%02d", i*7919%10007, i%100), fmt.Appendf(nil, `{"source":"db1/bank.entries","position":"0/%X"}`, i)
		for _, name := range []string{"ref", "account", "booked", "memo"} {
			f.Fields = append(f.Fields, job.Field{Name: name, Type: column.Type{Kind: column.Text}, Value: new(fmt.Sprint(name, i))})
		}
		findings = append(findings, f)
	}
	return findings
}

func BenchmarkStorm(b *testing.B) {
	r := New(b, "")
	for from := 0; from < b.N; from += 5000 {
		r.Publish(At(0), storm(from, min(5000, b.N-from))...)
	}
	b.ResetTimer()
	r.Start(r.Board)
	r.Record(At(1000))
}
