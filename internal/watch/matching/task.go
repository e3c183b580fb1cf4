package matching

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// The first bytes of a task's keys.
const (
	cohortKeys   = 'c'
	doubtKeys    = 'd'
	findingKeys  = 'f'
	ledgerKey    = 'l'
	nodeKeys     = 'n'
	printKeys    = 'p'
	postponeKeys = 'w'
)

// ledger is the little that a task keeps besides rows and findings.
type ledger struct {
	// Decided is the time through which every row has been decided. Late is the earliest row that has come since.
	Decided, Late int64
	// KeyNames are kept so that a finding's key outlasts the renaming of a column. A namespace's is "".
	KeyNames [2][]string
	Ahead    ahead
	TooOld   [2]int64
	Doubts   bool
	Crowded  bool // some key of breaks has had more rows than it keeps together
	Figures  figures

	Truncates  []truncate
	Swept      hold.Cursor
	LastCohort uint32
}

// figures account for every version of a row that has been read: Read is the sum of those from Repeated to InPlay.
type figures struct {
	Read                                                            int64
	Repeated, Dropped, Superseded, Refused, Altered, Frozen, InPlay int64
	Unmatched, Breaks, Quarantined, Matches, CutShort               int64
}

func (f *figures) named() map[string]int64 {
	return map[string]int64{
		"read": f.Read, "repeated": f.Repeated, "dropped": f.Dropped, "superseded": f.Superseded, "refused": f.Refused,
		"changed_after_match": f.Altered, "frozen": f.Frozen, "provisional": f.InPlay - f.Unmatched, "unmatched": f.Unmatched,
		"open_breaks": f.Breaks, "quarantined": f.Quarantined, "matches": f.Matches, "cut_short": f.CutShort,
	}
}

type task struct {
	*planJob
	job.Partition
	*circuit
	ledger
	pool   hold.Pool
	prints *hold.Prints

	turn     *job.Turn
	horizon  int64 // rows timed up to it are due in this round
	lags     bool
	isCurbed bool // some partition has changes to apply before it can go further
	err      error

	mail    column.Arena // the round's messages to this partition
	message []byte
	// parcels are those of the last round, by step, for their room.
	parcels [][]job.Parcel
	piles   piles
	work    work
	picking
	admitting
	postponing
	cohorts
	findings
	rules, single [2]*rules // the second are for one row, in the midst of a batch
	judge         judge
	router        router
	merging       merging
	describer     describer
}

func (j *planJob) Open(ctx context.Context, p job.Partition) (_ job.Task, err error) {
	t := &task{planJob: j, Partition: p, circuit: newCircuit(j.plan), pool: hold.Pool{State: p.State, Memory: p.Memory * 13 / 16}}
	if stored := p.State.Get([]byte{ledgerKey}); stored == nil {
		t.ledger = ledger{Decided: hold.Never, Late: math.MaxInt64, Ahead: newAhead(j.window)}
		t.KeyNames = [2][]string{keyNames(j.schemas[0]), keyNames(j.schemas[1])}
	} else if err := json.Unmarshal(stored, &t.ledger); err != nil {
		return nil, fmt.Errorf("the plan's state cannot be read: %w", err)
	}
	for _, n := range t.nodes {
		n.table = t.pool.Open(binary.BigEndian.AppendUint16([]byte{nodeKeys}, uint16(n.number)))
	}
	t.prints = hold.OpenPrints(p.State, printKeys, p.Memory*3/16)
	t.parcels = slices.Collect(slices.Chunk(make([]job.Parcel, t.steps*p.Count), p.Count))
	t.openPostponed()
	t.openCohorts()
	t.judge.equip(t)
	for i := 0; i < len(j.plan.Warnings) && p.Index == 0; i++ {
		p.Log.Warn("the plan may not mean what it says", "warning", j.plan.Warnings[i].Error())
	}
	for side := range t.rules {
		if t.rules[side], err = t.newRules(side, batchRows); err == nil {
			t.single[side], err = t.newRules(side, 1)
		}
		if err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

func (t *task) Close() {
	for _, r := range append(t.rules[:], t.single[:]...) {
		if r != nil {
			r.typer.close()
		}
	}
}

func (t *task) Step(ctx context.Context, turn *job.Turn) error {
	t.turn, t.judge.matcher.Pairer.Interrupted = turn, func() bool { return ctx.Err() != nil }
	t.reuseParcels()
	defer copy(t.parcels[turn.Step], turn.Out)
	if turn.Step == 0 {
		if t.horizon, t.lags, t.isCurbed = hold.Never, false, false; turn.Whole && turn.Through != 0 {
			t.horizon = turn.Through - t.window
		}
		t.pick(turn.Changes)
		return nil
	}
	for message := range turn.Inbox() {
		t.receive(column.String(message))
	}
	for _, n := range t.nodes {
		switch turn.Step {
		case n.step:
			t.take(n)
		case n.back:
			t.hear(n)
		}
	}
	if t.err == nil {
		t.err = ctx.Err() // a search that was interrupted has decided nothing
	}
	if turn.Step == t.steps-1 && t.err == nil {
		t.finish()
	}
	return t.err
}

// take deals with the rows that have come to a node, and with those that are due there.
func (t *task) take(n *node) {
	switch n.kind {
	case sourceNode:
		t.admit()
	case mergeNode:
		t.visit(n, t.merge)
	case endNode:
		t.visit(n, t.conclude)
	default:
		t.visit(n, t.decide)
	}
}

// hear deals with the rows that later nodes are done with.
func (t *task) hear(n *node) {
	switch n.kind {
	case sourceNode:
		t.retire()
	case mergeNode:
		t.settleMerged(n)
	case passNode:
		t.settleLeft(n)
	}
	n.settled = emptied(n.settled)
}

// emptied lets go of what a list points to, and of the list if one round has stretched it.
func emptied[T any](list []T) []T {
	if cap(list) > 1<<17 {
		return nil
	}
	clear(list)
	return list[:0]
}

// finish ends the round. Every partition has heard who lags, and so they agree on what is decided.
func (t *task) finish() {
	complete := t.horizon != hold.Never && !t.lags
	if complete {
		t.Decided, t.Late = max(t.Decided, t.horizon), math.MaxInt64
		t.Ahead.expire(t.Decided)
	}
	t.flushCohorts(complete)
	t.flushFindings(complete)
	t.holdBack()
	t.pool.Flush()
	t.prints.Flush(t.turn.Through, t.remember)
	stored, _ := json.Marshal(&t.ledger) // only text and numbers
	t.State.Set([]byte{ledgerKey}, stored)
	t.turn.Figures = t.Figures.named()
	if int64(t.mail.Size()) > t.Memory/8 {
		t.mail = column.Arena{}
	}
	t.mail.Reset()
}

func (t *task) holdBack() {
	limit := func(checked int64, why string) { t.turn.Hold(max(checked, 0), why) }
	limit(t.turn.Through-t.window, fmt.Sprintf("the plan's rows have %s to find their counterparts", time.Duration(t.window)*time.Microsecond))
	limit(min(t.Decided, t.Late-1), "the plan has yet to decide some rows that are due")
	if arrived, until, ok := t.Ahead.earliest(); ok {
		limit(arrived-1, "the plan has rows that are timed after they came, as late as "+spellTime(until)+", and their window is still open")
	}
	if earliest, ok := t.earliestPostponed(); ok {
		limit(earliest-1, "the plan has yet to apply changes that came after their rows' window")
		t.turn.Again = t.turn.Again || earliest <= t.Decided
	}
	t.turn.Again = t.turn.Again || t.lags
}

func spellTime(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }
