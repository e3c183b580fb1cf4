package bookkeeping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tieout/tieout/drill/trade"
)

// race is two commands at once. They must end as they do one after the other, in either order.
type race struct {
	name   string
	set    []step // what comes before
	rivals [2]step
	once   bool // the second must leave the books as the first did
}

func (a *author) races() []race {
	day := func(number int, v version) step { return a.run(run, east(number), v) }
	oneDay, twoDays := []step{day(1, flawed)}, []step{day(1, flawed), day(2, final)}
	drafted := []step{day(1, flawed), day(2, final), a.settle(1, trade.Date(2))}
	return []race{
		{"new books, the same files", nil, [2]step{day(1, final), day(1, final)}, true},
		{"one date, the same files", oneDay, [2]step{day(2, final), day(2, final)}, true},
		{"one date, other files", oneDay, [2]step{day(2, flawed), day(2, final)}, false},
		{"adjacent dates", oneDay, [2]step{day(2, final), day(3, final)}, false},
		{"a restatement, the next date", twoDays, [2]step{day(1, final), day(3, final)}, false},
		{"a restatement, a close", twoDays, [2]step{day(1, final), closeThrough(1)}, false},
		{"a run, a write-off's approval", []step{day(1, flawed), writeOff(a.Flawed[east(1)])}, [2]step{day(1, final), approve(1)}, false},
		{"a run, a settlement's approval", drafted, [2]step{day(1, final), pay(1)}, false},
		{"two approvals of a settlement", drafted, [2]step{pay(1).into("approved"), pay(1).by("carol").into("approved-again")}, true},
	}
}

// finale is how two commands ended, and what they left.
type finale struct {
	endings [2]ending
	books   state
	papers  [2]state
}

func (f finale) differs(want finale) error {
	for i, e := range f.endings {
		if e.status != want.endings[i].status {
			return fmt.Errorf("command %d ended with status %d, against %d:\n%s", i+1, e.status, want.endings[i].status, e.output)
		}
	}
	return errors.Join(f.books.differs(want.books), f.papers[0].differs(want.papers[0]), f.papers[1].differs(want.papers[1]))
}

func (t *trial) setUp(ctx context.Context, r race) (*office, error) {
	o, err := t.newOffice(ctx)
	if err != nil {
		return nil, err
	}
	return o, o.finish(ctx, r.set...)
}

func (o *office) complete(ctx context.Context, r race, f *finale) (err error) {
	f.books, err = o.look(ctx)
	for i := 0; i < len(r.rivals) && err == nil; i++ {
		f.papers[i], err = o.papers(r.rivals[i].papers)
	}
	return cmp.Or(err, o.audit(ctx))
}

// inTurn runs one rival and then the other, which alone may be refused.
func (t *trial) inTurn(ctx context.Context, r race, first int) (f finale, err error) {
	o, err := t.setUp(ctx, r)
	if err != nil {
		return f, err
	}
	f.endings[first], err = o.attempt(ctx, r.rivals[first], never)
	if err = cmp.Or(err, f.endings[first].failure()); err != nil {
		return f, err
	}
	between, err := o.look(ctx)
	if err != nil {
		return f, err
	}
	f.endings[1-first], err = o.attempt(ctx, r.rivals[1-first], never)
	if err = cmp.Or(err, o.complete(ctx, r, &f)); err == nil && (r.once || f.endings[1-first].status != 0) {
		if err = f.books.differs(between); err != nil {
			err = fmt.Errorf("a repeat or a refusal changed the books: %w", err)
		}
	}
	return f, err
}

// atOnce starts each rival after its delay, and reports whether both were ever alive together.
func (t *trial) atOnce(ctx context.Context, r race, delays [2]time.Duration) (f finale, overlapped bool, err error) {
	o, err := t.setUp(ctx, r)
	if err != nil {
		return f, false, err
	}
	var starts [2]time.Time
	ended := make(chan error)
	for i, s := range r.rivals {
		time.AfterFunc(delays[i], func() {
			p, err := o.start(ctx, s, fmt.Sprint("desk-", i))
			if starts[i] = p.started; err == nil {
				f.endings[i], err = p.wait()
			}
			ended <- err
		})
	}
	if err := errors.Join(<-ended, <-ended); err != nil {
		return f, false, err
	}
	overlapped = starts[0].Sub(starts[1]) < f.endings[1].took && starts[1].Sub(starts[0]) < f.endings[0].took
	err = o.complete(ctx, r, &f)
	return f, overlapped, err
}

// race runs heats until enough of them have overlapped.
func (t *trial) race(ctx context.Context, r race) (score score, err error) {
	var orders [2]finale
	for first := range orders {
		if orders[first], err = t.inTurn(ctx, r, first); err != nil {
			return score, fmt.Errorf("with command %d first: %w", first+1, err)
		}
	}
	score.alike = orders[0].differs(orders[1]) == nil
	random, wanted := t.nextRandom(), max(2, t.Kills/killsPerHeat)
	for heat := 0; score.heats() < wanted; heat++ {
		if heat == 10*wanted {
			return score, errors.New("the two commands hardly ever overlap")
		}
		// Each has its turn to lag. The quicker one waits, too, for the other to near its commit.
		var delays [2]time.Duration
		late := heat % 2
		own, other := orders[late].endings[late].took, orders[1-late].endings[1-late].took
		delays[late] = time.Duration(random.Float64() * float64(max(other-own, other/2)))
		f, overlapped, err := t.atOnce(ctx, r, delays)
		if err != nil {
			return score, err
		}
		first, fromOne, fromOther := 0, f.differs(orders[0]), f.differs(orders[1])
		if fromOne != nil {
			first = 1
		}
		if fromOne != nil && fromOther != nil {
			return score, fmt.Errorf("started after %v, they ended as in neither order\nagainst 1 then 2: %w\nagainst 2 then 1: %w", delays, fromOne, fromOther)
		}
		if overlapped {
			score.firsts[first]++
		}
	}
	return score, nil
}
