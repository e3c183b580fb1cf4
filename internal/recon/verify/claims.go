package verify

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/wire"
)

// kind is the table that a claim comes from.
type kind int64

// The first four account for a record: it must be in exactly one of them.
const (
	matched kind = iota
	unmatched
	dropped
	rejected
	described // by matched-<side>.csv
	named     // as a break's counterpart, in the other side's breaks
	truth     // not a claim, but what the inputs call for; see account.go
)

const matchesName, differencesName, suggestionsName = "matches.csv", "differences.csv", "suggestions.csv"

// claim is one mention of a record in a table.
type claim struct {
	order int64
	kind  kind
	line  int64
	first int64       // the first record in its cell
	body  wire.Reader // a match's pass; or else, if it is the first, the other cells of its line
}

func (k claim) addTo(set *exchange.Ordered, worker int) {
	if k.first == k.order {
		k.first = 0 // which takes no room
	}
	set.Add(worker, exchange.Position{Order: k.order, Second: int64(k.kind), Third: k.line, Fourth: k.first}, wire.Bytes(string(k.body)))
}

func claimAt(sorted *exchange.Sorted, i int) claim {
	at := sorted.At(i).Position()
	return claim{at.Order, kind(at.Second), at.Third, cmp.Or(at.Fourth, at.Order), wire.Reader(sorted.Body(i))}
}

// table names the file that has a side's claims of one kind.
func (a *audit) table(s *side, k kind) string {
	switch k {
	case matched:
		return matchesName
	case named:
		return a.table(a.sides[1-s.Index], unmatched)
	}
	return [...]string{unmatched: "breaks-", dropped: "dropped-", rejected: "rejects-", described: "matched-"}[k] + s.Name + ".csv"
}

// table is a CSV file that the result must have.
type table struct {
	name   string
	header []string
	waits  bool
	// read takes in a line, and returns where it sorts, or nothing if that is not known.
	read func(c *checker, cells []string, line int64) [2]int64
}

func (a *audit) tables() []table {
	left, right := a.sides[plan.Left].Name, a.sides[plan.Right].Name
	tables := []table{
		{matchesName, []string{"pass", left, right, "difference"}, false, a.matchReader()},
		{differencesName, []string{left, right, "condition", "left_value", "right_value"}, false, (*checker).readDifference},
	}
	a.describes = a.has(a.table(a.sides[plan.Left], described)) || a.has(a.table(a.sides[plan.Right], described))
	for _, s := range a.sides {
		var fields []string
		for _, f := range s.Fields {
			fields = append(fields, f.Name)
		}
		add := func(k kind, header ...string) {
			tables = append(tables, table{a.table(s, k), header, k == described, func(c *checker, cells []string, line int64) [2]int64 {
				return [2]int64{c.readRow(s, k, cells, line)}
			}})
		}
		add(unmatched, append([]string{"lines", "reason", "counterpart", "detail"}, fields...)...)
		add(dropped, "lines", "rule")
		if s.MaxRejects > 0 {
			add(rejected, "lines", "column", "value", "problem", "record")
		}
		if a.describes {
			add(described, append([]string{"match", "pass", "lines"}, fields...)...)
		}
	}
	return tables
}

func (a *audit) readClaims() error {
	tables := a.tables()
	var unfit atomic.Bool
	if slices.ContainsFunc(a.Plan.Passes, func(p *plan.Pass) bool { return p.Suggest }) {
		a.require(suggestionsName)
	}
	for _, t := range tables {
		if !a.require(t.name) {
			return errUnfit
		}
		a.files[t.name] = true
	}
	// A line may be huge, and then matched-<side>.csv repeats it, so those files wait their turn.
	for _, waits := range []bool{false, true} {
		err := a.each(len(tables), func(c *checker, i int) {
			if tables[i].waits != waits {
				return
			}
			if e := c.readTable(tables[i]); e != nil {
				a.findings.note(inTables, e[0].Place, "%s", e[0].Problem)
				unfit.Store(true)
			}
		})
		if err != nil {
			return err
		}
	}
	if unfit.Load() {
		return errUnfit
	}
	return nil
}

func (c *checker) readTable(t table) fault.List {
	in := result.OpenListed(c.dir, t.name, 1)
	if in.Err == nil && !slices.EqualFunc(in.Header, t.header, result.Lists) {
		in.Line = 1
		in.Refuse("the header should be " + fault.Quote(strings.Join(t.header, ",")))
	}
	var last [2]int64
	for ; in.Cells != nil && c.Store.Err() == nil; in.Next() {
		if at := t.read(c, in.Cells, in.Line); at[0] != 0 {
			if slices.Compare(at[:], last[:]) < 0 {
				c.wrong(t.name, in.Line, "this line and the one before it are not in file order")
			}
			last = at
		}
	}
	return fault.In(in.Close())
}

func (c *checker) pack(cells ...string) wire.Reader {
	c.record = c.record[:0]
	for _, cell := range cells {
		c.record = wire.AppendText(c.record, cell)
	}
	return c.packed()
}

// readRow takes in a line that stands for one row.
func (c *checker) readRow(s *side, k kind, cells []string, line int64) int64 {
	if k == described {
		cell := cells[2]
		cells[2] = c.packRecords(s, cell)
		return c.claimAll(s, cell, claim{kind: k, line: line, body: c.pack(cells...)})
	}
	first := c.claimAll(s, cells[0], claim{kind: k, line: line, body: c.pack(cells[1:]...)})
	if k == unmatched && first != 0 && cells[2] != "" {
		c.claimCounterpart(s, first, cells[1], cells[2], line)
	}
	return first
}
