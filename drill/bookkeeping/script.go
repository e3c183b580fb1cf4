package bookkeeping

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tieout/tieout/drill/trade"
)

// kind is a kind of command, under which its kills are counted.
type kind string

const (
	creation        kind = "create the books"
	run             kind = "run"
	restatement     kind = "restate and replay"
	correction      kind = "correct a closed date"
	matchRequest    kind = "request a match"
	writeOffRequest kind = "request a write-off"
	approval        kind = "approve a request"
	closing         kind = "close"
	settlement      kind = "settle"
	payment         kind = "approve a settlement"
	export          kind = "export"
)

var kinds = []kind{creation, run, restatement, correction, matchRequest, writeOffRequest, approval, closing, settlement, payment, export}

// step is one command, for any books.
type step struct {
	kind   kind
	name   string
	actor  string
	args   []string
	refs   []string // rows whose breaks follow the arguments
	papers string   // the folder that it writes a settlement to, or ""
}

func (s step) by(actor string) step {
	s.actor = actor
	return s
}

// into gives the step a folder of its own for a settlement's papers.
func (s step) into(papers string) step {
	s.papers = papers
	return s
}

// author writes steps about some trade.
type author struct {
	*trade.Trade
	dir string
}

// version is one of the two statements of a day.
type version string

const (
	flawed version = "flawed"
	final  version = "final"
)

func newAuthor(dir string, sales int, seed uint64) (*author, error) {
	a := &author{trade.New(sales, seed), dir}
	for day := range a.Final {
		if err := errors.Join(trade.Write(a.folder(day, final), a.Final[day]), trade.Write(a.folder(day, flawed), a.Flawed[day])); err != nil {
			return nil, err
		}
	}
	return a, os.WriteFile(a.terms(), []byte(trade.Terms), 0o644)
}

func (a *author) terms() string { return filepath.Join(a.dir, "terms.yaml") }

func (a *author) folder(day trade.Day, v version) string {
	return filepath.Join(a.dir, fmt.Sprintf("%s-%d-%s", day.Partition, day.Number, v))
}

func east(number int) trade.Day { return trade.Day{Partition: trade.Partitions[0], Number: number} }
func west(number int) trade.Day { return trade.Day{Partition: trade.Partitions[1], Number: number} }

func create() step {
	return step{kind: creation, name: "create the books", actor: "ann", args: []string{"books", "init"}}
}

func (a *author) run(k kind, day trade.Day, v version) step {
	dir, date := a.folder(day, v), trade.Date(day.Number)
	return step{
		kind: k, name: fmt.Sprintf("%s: the %s files of %s, %s", k, v, day.Partition, date), actor: "scheduler",
		args: []string{"run", filepath.Join(dir, trade.PlanFile), "--date", date, "--partition", day.Partition},
	}
}

func (a *author) match(day trade.Day) step {
	return request(matchRequest, "match", trade.Refs(a.Final[day], trade.Garbled))
}

func writeOff(rows []trade.Row) step {
	return request(writeOffRequest, "write-off", trade.Refs(rows, trade.Charge))
}

func request(k kind, verb string, refs []string) step {
	return step{kind: k, name: fmt.Sprintf("%s of %s and others", k, refs[0]), actor: "ann", args: []string{"breaks", verb, "--note", "checked with the bank"}, refs: refs}
}

func approve(request int) step {
	return step{kind: approval, name: fmt.Sprint("approve request ", request), actor: "bob", args: []string{"breaks", "approve", strconv.Itoa(request)}}
}

func closeThrough(day int) step {
	return step{kind: closing, name: "close " + trade.Date(day), actor: "bob", args: []string{"close", "--plan", trade.PlanName, "--through", trade.Date(day)}}
}

func (a *author) settle(id int, through string) step {
	return step{kind: settlement, name: fmt.Sprint("prepare settlement ", id), actor: "ann", args: []string{"settle", a.terms(), "--through", through}, papers: fmt.Sprint("draft-", id)}
}

func pay(id int) step {
	return step{kind: payment, name: fmt.Sprint("approve settlement ", id), actor: "bob", args: []string{"settle", "approve", strconv.Itoa(id), "--pay-on", "2026-12-01"}}
}

func exportOf(id int) step {
	return step{kind: export, name: fmt.Sprint("export settlement ", id), actor: "bob", args: []string{"settle", "export", strconv.Itoa(id)}, papers: fmt.Sprint("exported-", id)}
}

// week is the whole story. By its end every flawed file has been put right, some after they were paid for, and all is settled.
func (a *author) week() []step {
	return []step{
		create(),
		a.run(run, east(1), flawed), a.run(run, west(1), flawed),
		a.run(run, east(2), flawed), a.run(run, west(2), flawed),
		a.run(run, east(3), final), a.run(run, west(3), flawed),
		a.run(restatement, east(2), final),
		writeOff(a.Flawed[east(1)]), approve(1),
		a.match(west(1)), approve(2),
		a.settle(1, trade.Date(3)), pay(1).into("approved-1"), exportOf(1),

		a.run(restatement, west(1), final),
		closeThrough(2),
		a.run(run, east(4), flawed), a.run(run, west(4), final),
		a.run(correction, east(1), final),
		a.match(east(2)), writeOff(a.Flawed[west(3)]), approve(3), approve(4),
		a.settle(2, trade.Date(4)),
		a.run(restatement, west(3), final), // so that the draft is superseded
		a.settle(3, trade.Date(4)), pay(3), exportOf(3),

		a.run(run, east(5), final), a.run(run, west(6), final),
		a.run(run, east(6), final), a.run(run, west(5), final), // the last comes late, and is replayed over
		a.run(correction, west(2), final),
		a.run(restatement, east(4), final),
		closeThrough(5),
		a.match(east(4)), approve(5),
		writeOff(a.Final[west(6)]), approve(6),
		a.settle(4, trade.AllReleased), pay(4), exportOf(4),
	}
}

// decidedIn returns the rows that people decide on. Every request is approved.
func decidedIn(steps []step) trade.Decided {
	decided := trade.Decided{}
	for _, s := range steps {
		for _, ref := range s.refs {
			decided[ref] = true
		}
	}
	return decided
}
