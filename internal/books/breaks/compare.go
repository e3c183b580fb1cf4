package breaks

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

// compare sets each of some rows against a break, by what the actor may see of both.
func (v *viewer) compare(b *books.Break, others []*books.Break) (all []*Counterpart, err error) {
	if len(others) == 0 {
		return nil, nil
	}
	own, err := v.item(b)
	if err != nil {
		return nil, err
	}
	sides, err := sidesIn(v.tx, b.Series)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		item, err := v.item(other)
		if err != nil {
			return nil, err
		}
		c := &Counterpart{Break: item, Why: []string{}, Fields: sides.pair(own, item, [2]*books.Shape{v.shapes[b.Shape], v.shapes[other.Shape]})}
		if b.Key != "" && own.Key == b.Key && item.Key == other.Key && b.Side != other.Side {
			c.because(SameKey, b.Key == other.Key)
			c.because(TransposedKey, slices.Contains(transpositions(b.Key), other.Key))
		}
		if own.Amount != nil && item.Amount != nil && *own.Amount == b.Amount && *item.Amount == other.Amount {
			if weighed, err := v.weighed([]*books.Break{b, other}, sides); err != nil {
				return nil, err
			} else if c.Difference = weighed.Difference; c.Difference != nil {
				c.judgeAmounts(b, other)
			}
		}
		days := books.DaysBetween(b.Date, other.Date)
		c.because(SameDate, days == 0)
		c.because(NearDate, days != 0 && max(days, -days) <= nearDays)
		all = append(all, c)
	}
	return all, nil
}

func (c *Counterpart) because(why string, holds bool) {
	if holds {
		c.Why, c.score = append(c.Why, why), c.score+weights[why]
	}
}

func (c *Counterpart) judgeAmounts(b, other *books.Break) {
	size, gap := books.SizeOf(other.Amount), books.SizeOf(*c.Difference)
	low, high := bounds(b.Amount)
	switch {
	case gap == books.SizeOf("0"):
		c.because(SameAmount, b.Side != other.Side)
		c.because(Cancels, b.Side == other.Side)
	case b.Side == other.Side, gap > max(size, books.SizeOf(b.Amount)): // their signs are the wrong way round
	case slices.ContainsFunc(transpositions(b.Amount), func(amount string) bool { return books.SizeOf(amount) == size }):
		c.because(TransposedAmount, true)
	default:
		c.because(NearAmount, low <= size && size <= high)
	}
}

// Weight is what some breaks come to.
type Weight struct {
	Balance
	Obstacle string `json:"obstacle,omitempty" doc:"Why they cannot be one match, if they cannot"`
	Ended    int    `json:"ended" doc:"How many of them are no longer open"`
	Asked    int    `json:"in_requests" doc:"How many of them are in a pending request"`
}

// Weigh adds up a selection, and finds its difference as a match would. It holds up no writer, as a dry run does.
func Weigh(ctx context.Context, s books.Session, sel Selection) (w *Weight, err error) {
	err = s.Read(ctx, "breaks.weigh", func(tx *books.Tx) error {
		v, err := newViewer(tx)
		if err != nil {
			return err
		}
		list, err := sel.breaks(tx, isOpen)
		if err != nil {
			return err
		}
		sides, err := sidesOf(tx, list)
		if err != nil {
			return err
		}
		if w, err = v.weighed(list, sides); err != nil {
			return err
		}
		for _, b := range list {
			w.Ended += int(bit(b.State != books.Opened))
		}
		asked, err := pendingRequests(tx, list)
		covered := &Request{Balance: w.Balance}
		err = cmp.Or(err, v.coverRequests([]*Request{covered}))
		w.Balance, w.Asked = covered.Balance, len(asked)
		return err
	})
	return w, err
}

func (v *viewer) weighed(list []*books.Break, sides *sides) (w *Weight, err error) {
	w = new(Weight)
	c := &change{viewer: v, Outcome: Outcome{DryRun: true}}
	if w.Balance, err = c.balanceOf(list); err == nil && len(list) > 0 {
		err = sides.weigh(c, list, &w.Balance)
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Cause == nil {
		w.Count, w.Obstacle, err = len(list), refusal.Problem, nil
	}
	return w, err
}

// markAsked tells open items which pending request they are in.
func markAsked(tx *books.Tx, items []*Item) error {
	var open []*books.Break
	for _, item := range items {
		if item.State == books.Opened {
			open = append(open, &books.Break{ID: item.ID})
		}
	}
	asked, err := pendingRequests(tx, open)
	for _, item := range items {
		item.Asked = asked[item.ID]
	}
	return err
}
