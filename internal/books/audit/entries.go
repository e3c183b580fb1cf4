package audit

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/fault"
)

// readEntry notes what an entry says of runs, breaks and approvals.
func (c *check) readEntry(e *books.Entry) error {
	var detail struct {
		Series  int64
		Run     *books.Run
		Changes string
	}
	switch e.Action {
	case "run", "restate", "replay", "adjust":
		if json.Unmarshal(e.Detail, &detail) != nil || detail.Run == nil {
			c.find(e.Seq, "its detail describes no run")
			return nil
		}
		detail.Run.Series = detail.Series
		detail.Run.Pruned = c.pruning.dates[seriesDate{detail.Series, detail.Run.Date}] > e.Seq
		c.tally.log(e.Seq, kindRun, runKey(detail.Run), runText(detail.Run))
		return c.readChanges(e.Seq, detail.Run, detail.Changes)
	}
	var people struct {
		States, Quarantine map[string][]string
		Series             int64
	}
	_ = json.Unmarshal(e.Detail, &people) // most have none, and one that should will be missed
	for state, ids := range people.States {
		for _, id := range ids {
			c.tally.log(e.Seq, kindBreak, id, state)
		}
	}
	for state, ids := range people.Quarantine {
		for _, id := range ids {
			c.tally.log(e.Seq, kindQuarantine, quarantineKey(people.Series, id), state)
		}
	}
	return c.readApproval(e)
}

// readChanges notes the states in a run's list of changes, if that is still there.
func (c *check) readChanges(entry int64, run *books.Run, digest string) error {
	kept, err := c.isKept(digest)
	if kept {
		err = c.tx.Files().Copy(c.tx.Ctx, io.Discard, digest) // before any of it is believed
	} else if err == nil {
		c.find(entry, "the books no longer keep its list of changes, %s", digest)
	}
	if isLost(err) {
		c.find(entry, "its list of changes, %s, is missing or damaged", digest)
		kept, err = false, nil
	}
	if !kept || err != nil {
		c.pruning.lose(entry, run)
		return err
	}
	err = c.tx.Files().Get(c.tx.Ctx, digest, func(r io.Reader) error {
		lines := bufio.NewScanner(r)
		for lines.Scan() {
			id, state, _ := strings.Cut(lines.Text(), " ")
			c.tally.log(entry, kindBreak, id, state)
		}
		return lines.Err()
	})
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained || c.tx.Ctx.Err() != nil {
		return cmp.Or(c.tx.Ctx.Err(), err)
	}
	c.find(entry, "the file %s is no list of changes", digest)
	return nil
}

func (c *check) readBreaks() error {
	return c.tx.Each(`SELECT id, state, series, date FROM breaks WHERE workspace = $1`, []any{c.Workspace}, func(scan books.Scan) error {
		var id, state, date string
		var series int64
		err := scan(&id, &state, &series, &date)
		c.Breaks++
		c.tally.add(kindBreak, id, 0, cmp.Or(state, "without a state"), series, date)
		return err
	})
}

func quarantineKey(series int64, id string) string { return fmt.Sprint(id, " of series ", series) }

func (c *check) readQuarantine() error {
	return c.tx.Each(`SELECT series, id, state FROM quarantine WHERE workspace = $1`, []any{c.Workspace}, func(scan books.Scan) error {
		var series int64
		var id, state string
		err := scan(&series, &id, &state)
		c.tally.hold(kindQuarantine, quarantineKey(series, id), cmp.Or(state, "without a state"))
		return err
	})
}

type seriesDate struct {
	series int64
	date   string
}

// pruning is what retention has taken from the evidence.
type pruning struct {
	dates map[seriesDate]int64 // the last entry that pruned each
	lost  map[int64]lostLists  // by series
	last  int64                // the last entry of any series whose list is gone
}

// lostLists sums up the entries of a series whose lists of changes are gone.
type lostLists struct {
	entry int64  // the last
	date  string // the latest
}

func (c *check) readPrunes() error {
	c.pruning = pruning{dates: map[seriesDate]int64{}, lost: map[int64]lostLists{}}
	return eachEntry(c.tx, Filter{Action: "prune"}, func(e *books.Entry) error {
		var p upkeep.Pruning
		_ = json.Unmarshal(e.Detail, &p) // one that cannot be read excuses nothing
		for _, date := range p.Dates {
			c.pruning.dates[seriesDate{p.Series, date}] = e.Seq
		}
		return nil
	})
}

func (p *pruning) lose(entry int64, run *books.Run) {
	p.last, p.lost[run.Series] = entry, lostLists{entry, max(p.lost[run.Series].date, run.Date)}
}

// hides reports whether a list that is gone may have had the last word on a break.
func (p *pruning) hides(a *account) bool {
	lost := p.lost[a.series]
	switch {
	case a.logged == "":
		return lost.entry != 0 && a.date <= lost.date
	case a.logged == string(books.Matched): // a correction in any series may undo a match by hand
		return p.last > a.entry
	}
	return lost.entry > a.entry
}
