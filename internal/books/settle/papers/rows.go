package papers

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/wire"
)

// detail sorts the rows behind the statements by party, date and file order.
type detail struct {
	content    *ledger.Content
	statements []*statement
	numbers    map[string]int // of the statements, by party
	sorter     *exchange.Sorter
	sorted     *exchange.Sorted

	routes ledger.Routes
	ends   map[int32][2]place
	cells  []cell
	record []byte
	added  int64
}

// place is a column of a statement's rows.
type place struct{ statement, column int }

type cell struct {
	place
	currency string
	amount   money.Amount
}

func sortDetail(ctx context.Context, files *blob.Store, c *ledger.Content, statements []*statement, sorter *exchange.Sorter) (*detail, error) {
	d := &detail{content: c, statements: statements, sorter: sorter, numbers: map[string]int{}, ends: map[int32][2]place{}}
	for i, s := range statements {
		d.numbers[s.party] = i
	}
	for i := range c.Steps {
		visit := func(row *ledger.Row, cause ledger.Cause, legs []ledger.Leg) error { return d.add(i, row, cause, legs) }
		if _, err := c.Changes(ctx, files, &d.routes, &c.Steps[i], visit); err != nil {
			return nil, err
		}
	}
	for _, m := range c.Volumes {
		if m.Change.IsZero() {
			continue
		}
		route, err := d.routes.Number(m.FeeRoute())
		if err == nil {
			row := &ledger.Row{Reference: fmt.Sprintf("%s: %s on the volume of %s, %s", m.Month, m.Charged.In(m.Currency), m.From, m.Volume.In(m.Currency))}
			err = d.add(len(c.Steps), row, m.Cause, []ledger.Leg{{Route: route, Amount: m.Change}})
		}
		if err != nil {
			return nil, err
		}
	}
	d.sorted = sorter.Sort()
	return d, nil
}

// endsOf returns where a route appears for its To and its From.
func (d *detail) endsOf(n int32) (ends [2]place, err error) {
	ends, known := d.ends[n]
	if known {
		return ends, nil
	}
	route := d.routes.At(n)
	for i, party := range [...]string{route.To, route.From} {
		if ends[i].statement, known = d.numbers[party]; known {
			ends[i].column, known = d.statements[ends[i].statement].column(itemOf(route, i == 0))
		}
		if !known {
			return ends, unbalanced("the rows of %s hold a %s that its statement lacks", party, route.Kind)
		}
	}
	d.ends[n] = ends
	return ends, nil
}

// add gives the sorter a line for each party and currency that a change touches.
func (d *detail) add(step int, row *ledger.Row, cause ledger.Cause, legs []ledger.Leg) error {
	cells := d.cells[:0]
	for _, leg := range legs {
		if route := d.routes.At(leg.Route); route.Kind != ledger.Volume {
			ends, err := d.endsOf(leg.Route)
			if err != nil {
				return err
			}
			cells = append(cells, cell{ends[0], route.Currency, leg.Amount}, cell{ends[1], route.Currency, leg.Amount.Neg()})
		}
	}
	for d.cells = cells; len(cells) > 0; d.added++ {
		first, out := cells[0], d.record[:0]
		for _, text := range [...]string{row.ID, row.Lines, row.Reference, row.MatchedOn, string(cause), first.currency} {
			out = wire.AppendText(out, text)
		}
		cells = slices.DeleteFunc(cells, func(c cell) bool {
			belongs := c.statement == first.statement && c.currency == first.currency
			if belongs {
				out = wire.AppendNumber(wire.AppendInt(out, c.column), column.Int128(c.amount))
			}
			return belongs
		})
		d.sorter.Add(uint64(first.statement), column.Int128{Hi: int64(step), Lo: uint64(row.Order)}, d.added, "", column.String(out))
		d.record = out
	}
	return nil
}

func (s *statement) rowsHeader() []string {
	header := []string{"state", "plan", "partition", "business_date", "line", "row", "reference", "matched_on", "cause", "currency"}
	for _, it := range s.items {
		header = append(header, it.String())
	}
	return append(header, "net")
}

// write gives a table the rows of a statement, which start at a position. It returns
// where they end, and an error unless they add up to the statement.
func (d *detail) write(t table, state State, number, at int) (end int, err error) {
	s := d.statements[number]
	amounts, nets := make([]money.Amount, len(s.items)+1), map[*section]money.Amount{}
	var spelled []byte
	var sec *section
	var digits int
	for ; at < d.sorted.Len() && d.sorted.At(at).Hash == uint64(number); at++ {
		position, in := d.sorted.At(at).Value, wire.Reader(d.sorted.Body(at))
		id, lines, reference, on, cause, currency := in.Text(), in.Text(), in.Text(), in.Text(), in.Text(), in.Text()
		var step ledger.Step
		if int(position.Hi) < len(d.content.Steps) {
			if step = d.content.Steps[position.Hi]; lines == "" {
				lines = strconv.FormatUint(position.Lo, 10)
			}
		}
		if sec == nil || sec.currency != currency {
			sec, digits = s.in(currency), money.Digits(currency)
		}
		clear(amounts)
		net := &amounts[len(s.items)]
		for in != "" {
			column, a := in.Int(), money.Amount(in.Number())
			amounts[column], *net = amounts[column].Add(a), net.Add(a)
		}
		nets[sec] = nets[sec].Add(*net)
		t.texts(string(state), step.Plan, step.Partition)
		t.date(step.Date)
		t.texts(lines, id, reference)
		t.date(on)
		t.texts(cause, currency)
		for i, a := range amounts {
			if spelled = spelled[:0]; !a.IsZero() || i == len(s.items) {
				spelled = a.Append(spelled, digits)
			}
			t.amounts(column.String(spelled))
		}
		t.end()
	}
	for _, sec := range s.sections {
		if nets[sec] != sec.net.current.Add(sec.net.adjusted) {
			return at, unbalanced("the rows of %s in %s do not add up to its statement", s.party, sec.currency)
		}
	}
	return at, nil
}
