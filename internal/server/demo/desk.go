package demo

import (
	"errors"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/server/homes"
)

// deed is something done to breaks.
type deed func(w *week, s books.Session, sel breaks.Selection, note string) error

func match(w *week, s books.Session, sel breaks.Selection, note string) error {
	return only(breaks.Match(w.ctx, s, sel, note))
}

func writeOff(w *week, s books.Session, sel breaks.Selection, note string) error {
	return only(breaks.WriteOff(w.ctx, s, sel, note))
}

func approve(w *week, s books.Session, sel breaks.Selection, note string) error {
	return only(breaks.Approve(w.ctx, s, sel, note))
}

func reject(w *week, s books.Session, sel breaks.Selection, note string) error {
	return only(breaks.Reject(w.ctx, s, sel, note))
}

func comment(w *week, s books.Session, sel breaks.Selection, note string) error {
	return only(breaks.Comment(w.ctx, s, sel, note))
}

func giveTo(who string) deed {
	return func(w *week, s books.Session, sel breaks.Selection, note string) error {
		return only(breaks.Assign(w.ctx, s, sel, who, note))
	}
}

// diary is what the team does on the morning after each day.
var diary = [lastDay + 1][]struct {
	who  string
	does deed
	to   mishap
	note string
}{
	0: {
		{mei, comment, mishap{cardPayments, 0, transposed}, "Two digits are swapped. This was a phone order, keyed in by hand."},
		{mei, giveTo(omar), mishap{cardPayments, 0, missing}, "Could you ask PayPretend about this one?"},
	},
	1: {
		{mei, match, mishap{cardPayments, 0, transposed}, "The customer has been told, and the difference is booked to their account."},
		{priya, approve, mishap{cardPayments, 0, transposed}, ""},
		{omar, writeOff, mishap{cardPayments, 0, missing}, "The card was declined after the order was saved. It was never shipped."},
		{priya, approve, mishap{cardPayments, 0, missing}, "The warehouse confirms it."},
	},
	2: {
		{mei, match, mishap{cardPayments, 1, mistyped}, "Same customer and amount. The order number was mistyped."},
		{omar, match, mishap{payouts, 1, overcharged}, "Fable Bank took 15.00 for a transfer from abroad. Booked to bank charges."},
		{omar, writeOff, mishap{cardPayments, 1, duplicated}, "Charged twice."},
		{priya, approve, mishap{cardPayments, 1, mistyped}, ""},
		{priya, approve, mishap{payouts, 1, overcharged}, ""},
		{priya, reject, mishap{cardPayments, 1, duplicated}, "This is the customer's money. Refund it first."},
	},
	3: {
		{omar, writeOff, mishap{cardPayments, 1, duplicated}, "Charged twice, and now refunded."},
		{omar, writeOff, mishap{storeTakings, 1, missing}, "Paid in cash, and rung up as a card sale."},
		{mei, match, mishap{cardPayments, 2, overcharged}, "PayPretend has agreed to credit the surcharge."},
		{alex, approve, mishap{cardPayments, 1, duplicated}, ""},
		{priya, approve, mishap{storeTakings, 1, missing}, ""},
		{priya, approve, mishap{cardPayments, 2, overcharged}, ""},
	},
	4: {
		{mei, giveTo(alex), mishap{cardPayments, 3, transposed}, "Another phone order with two digits swapped. Could you call the customer?"},
	},
	5: {
		{mei, comment, mishap{cardPayments, 4, overcharged}, "A 2% surcharge that is not in our contract. I have raised it with PayPretend."},
		{omar, giveTo(omar), mishap{cardPayments, 4, unknown}, ""},
		{omar, comment, mishap{cardPayments, 4, unknown}, "The shop has no such order. Tomas is looking through its log."},
		{omar, giveTo(omar), mishap{cardPayments, 4, duplicated}, "The customer pressed Pay twice."},
	},
	6: {
		{mei, giveTo(alex), mishap{cardPayments, 5, mistyped}, ""},
		{priya, comment, mishap{cardPayments, 3, transposed}, "That is the second this week. Can the form ask for the amount twice?"},
		{omar, giveTo(omar), mishap{storeTakings, 5, transposed}, "I have asked the store for the slip."},
		{omar, match, mishap{payouts, 4, overcharged}, "Fable Bank took 15.00 again for a transfer from abroad."},
		{omar, writeOff, mishap{cardPayments, 4, duplicated}, "Charged twice. The second charge was refunded this morning."},
	},
}

var referenceOf = map[string]string{cardPayments: "order_no", payouts: "payout", storeTakings: "receipt"}

func (w *week) workBreaks(day int) {
	w.later(30 * time.Minute)
	for _, entry := range diary[day] {
		w.later(time.Duration(4+w.trade.IntN(8)) * time.Minute)
		w.do(entry.who, fmt.Sprintf("work the breaks of %v", entry.to), func(s books.Session) error {
			var sel breaks.Selection
			for _, reference := range w.trade.planted[entry.to] {
				filter := breaks.Filter{Plan: entry.to.plan, Fields: map[string]string{referenceOf[entry.to.plan]: reference}}
				page, err := breaks.List(w.ctx, s, breaks.Listing{Filter: filter})
				if err != nil {
					return err
				}
				for _, b := range page.Breaks {
					sel.IDs = append(sel.IDs, b.ID)
				}
			}
			return entry.does(w, s, sel, entry.note)
		})
	}
	if day == 1 {
		w.do(mei, "save views", func(s books.Session) error {
			return errors.Join(
				only(breaks.SaveView(w.ctx, s, breaks.View{Name: "Large amounts", Filter: breaks.Filter{MinAmount: "300"}, Sort: "amount", Shared: true})),
				only(breaks.SaveView(w.ctx, s, breaks.View{Name: "Dollars", Filter: breaks.Filter{Currency: "USD"}, Shared: true})))
		})
	}
}

// settle pays the stores for the first days, and drafts what they are owed for the next.
func (w *week) settle(day int) {
	if day != 4 && day != lastDay {
		return
	}
	var draft *settle.Settlement
	w.later(10 * time.Minute)
	w.do(mei, "prepare a settlement", func(s books.Session) error {
		home, err := homes.Of(w.ctx, s, task.Production)
		if err != nil {
			return err
		}
		path, err := home.Path(planFile(storeTakings, "terms.yaml"), false)
		if err != nil {
			return err
		}
		t, err := terms.Load(path, home.Resolver)
		if err == nil {
			draft, err = settle.Prepare(w.ctx, s, t, w.date(day-1), settle.Options{})
		}
		return err
	})
	if day != lastDay {
		w.later(25 * time.Minute)
		w.do(priya, "approve a settlement", func(s books.Session) error { return only(settle.Approve(w.ctx, s, draft.ID, w.date(day+2))) })
	}
}
