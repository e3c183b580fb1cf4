package schedule

import (
	"container/heap"
	"encoding/json"
	"maps"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// grace is how late a slot may start without counting as missed.
const grace = 5 * time.Minute

// timetable is all that a desk holds of idle flows: when to look at each again. The books have the last word.
type timetable struct {
	// revision is that of the last head that was read. Stale says that all must be read again.
	revision int64
	stale    bool

	slots    alarms
	lookouts map[string][]*lookout
	looks    alarms
}

// alarms is a heap with at most one time for each flow.
type alarms struct {
	heap   []*alarm
	byFlow map[string]*alarm
}

type alarm struct {
	flow  string
	at    Moment
	index int
}

func (a *alarms) Len() int           { return len(a.heap) }
func (a *alarms) Less(i, j int) bool { return a.heap[i].at < a.heap[j].at }
func (a *alarms) Swap(i, j int) {
	a.heap[i], a.heap[j] = a.heap[j], a.heap[i]
	a.heap[i].index, a.heap[j].index = i, j
}

func (a *alarms) Push(x any) {
	x.(*alarm).index = len(a.heap)
	a.heap = append(a.heap, x.(*alarm))
}

func (a *alarms) Pop() any {
	last := a.heap[len(a.heap)-1]
	a.heap = a.heap[:len(a.heap)-1]
	return last
}

// set replaces a flow's time, or with 0 removes it.
func (a *alarms) set(flow string, at Moment) {
	if earlier := a.byFlow[flow]; earlier != nil {
		heap.Remove(a, earlier.index)
		delete(a.byFlow, flow)
	}
	if at != 0 {
		if a.byFlow == nil {
			a.byFlow = map[string]*alarm{}
		}
		a.byFlow[flow] = &alarm{flow: flow, at: at}
		heap.Push(a, a.byFlow[flow])
	}
}

func (a *alarms) first() alarm {
	if len(a.heap) == 0 {
		return alarm{}
	}
	return *a.heap[0]
}

func (t *timetable) nextSlot() Moment { return t.slots.first().at }
func (t *timetable) nextLook() Moment { return t.looks.first().at }

// period is a time during which a flow had one timing. Its slots up to since have been dealt with.
type period struct {
	flow     string
	revision int64
	since    Moment
	timing   spec.Timing
}

func periodsWhere(tx *books.Tx, where string, arg any, visit func(period)) error {
	return tx.Each(`SELECT flow, revision, since, timing FROM flow_timings WHERE workspace = $1 AND `+where+` ORDER BY flow, revision`, []any{tx.Workspace, arg}, func(scan books.Scan) error {
		p, timing := period{}, ""
		if err := scan(&p.flow, &p.revision, &p.since, &timing); err != nil {
			return err
		}
		defer func() { visit(p) }()
		return json.Unmarshal([]byte(timing), &p.timing)
	})
}

// readHeads brings the timetable up to date with what has been released.
func (r *round) readHeads() error {
	t := &r.timetable
	if t.stale || t.lookouts == nil {
		*t = timetable{lookouts: map[string][]*lookout{}}
	}
	known := t.revision
	err := version.Heads(r.Tx, known, func(h *version.Head) error {
		if t.revision = h.Revision; h.Environment == task.Production {
			t.watch(h, r.now)
		}
		return nil
	})
	if err != nil || t.revision == known {
		return err
	}
	var previous string
	err = periodsWhere(r.Tx, `revision > $2`, known, func(p period) {
		if slot, ok := p.timing.Next(p.since.Time()); p.flow == previous || t.slots.byFlow[p.flow] != nil {
			t.slots.set(p.flow, r.now) // an earlier period is to be closed
		} else if ok {
			t.slots.set(p.flow, momentOf(slot.At))
		}
		previous = p.flow
	})
	if err != nil {
		return err
	}
	return wakeAll(r.Tx)
}

// fireSlots makes a run for each slot that has come.
func (r *round) fireSlots() error {
	for room := batch; room > 0; {
		first := r.timetable.slots.first()
		if first.at == 0 || first.at > r.now {
			break
		}
		made, err := r.fire(first.flow, room)
		if err != nil {
			return err
		}
		room -= max(made, 1)
	}
	first := r.timetable.nextSlot()
	r.more = r.more || first != 0 && first <= r.now
	return nil
}

// fire makes up to some runs for a flow's slots. They are stored together with how far it got, so none is made twice.
func (r *round) fire(flow string, most int) (int, error) {
	var periods []period
	if err := periodsWhere(r.Tx, `flow = $2`, flow, func(p period) { periods = append(periods, p) }); err != nil {
		return 0, err
	}
	maker, err := r.newSlotMaker(flow)
	if err != nil {
		return 0, err
	}
	var runs []*Run
	var next Moment
	for at, p := range periods {
		last, until, done := at == len(periods)-1, r.now, p.since
		if !last {
			until = periods[at+1].since
		}
		slot, ok := p.timing.Next(done.Time())
		for ok && momentOf(slot.At) <= until && len(runs) < most {
			following, more := p.timing.Next(slot.At)
			run, err := maker.run(slot, p.timing.Missed, more && momentOf(following.At) <= r.now)
			if err != nil {
				return 0, err
			}
			runs = append(runs, run)
			done, slot, ok = momentOf(slot.At), following, more
		}
		const row = ` WHERE workspace = $1 AND flow = $2 AND revision = $3`
		if !ok || !last && momentOf(slot.At) > until {
			_, err = r.Exec(`DELETE FROM flow_timings`+row, r.Workspace, flow, p.revision)
		} else if next = momentOf(slot.At); done != p.since {
			_, err = r.Exec(`UPDATE flow_timings SET since = $4`+row, r.Workspace, flow, p.revision, int64(done))
		}
		if err != nil {
			return 0, err
		} else if next != 0 {
			break
		}
	}
	r.timetable.slots.set(flow, next)
	return len(runs), r.insert(runs)
}

// insert stores runs that a scheduler has made.
func (r *round) insert(runs []*Run) error {
	err := insertRuns(r.Tx, runs...)
	for _, run := range runs {
		if run.State == Skipped {
			r.tell(run, nil)
		}
	}
	return err
}

// slotMaker has what the runs of one flow's slots are made from. Its graph is nil if the flow has been withdrawn.
type slotMaker struct {
	tx     *books.Tx
	head   *version.Head
	graph  *graph
	paused bool
	// backfills has what backfilled has found for each date.
	backfills map[string]Moment
}

func (r *round) newSlotMaker(flow string) (m slotMaker, err error) {
	m.tx, m.backfills = r.Tx, map[string]Moment{}
	if m.head, err = version.HeadOf(r.Tx, task.Production, flow); m.head == nil {
		m.head = &version.Head{Environment: task.Production, Flow: flow}
		return m, err
	}
	if m.graph, err = r.graphs.get(r.Tx, flow, m.head.Version); err == nil {
		m.paused, err = isPaused(r.Tx, flowKey{task.Production, flow})
	}
	return m, err
}

// backfilled returns when a date last got a backfill run that has a slot's parameters, and has succeeded or still may.
func (m slotMaker) backfilled(date string) (Moment, error) {
	made, known := m.backfills[date]
	if known || m.graph == nil {
		return made, nil
	}
	runs, err := runsWhere(m.tx, `flow = $2 AND environment = 'production' AND date = $3 AND cause = 'backfill' AND state IN ('queued', 'running', 'succeeded')`, m.head.Flow, date)
	for _, run := range runs {
		if maps.Equal(m.graph.values(run), m.graph.Outline.Params) {
			made = max(made, run.Made)
		}
	}
	m.backfills[date] = made
	return made, err
}

// run returns that of a slot. Overtaken says that a later slot has come too.
func (m slotMaker) run(slot spec.Slot, missed spec.Missed, overtaken bool) (*Run, error) {
	backfilled, err := m.backfilled(slot.Date)
	if err != nil {
		return nil, err
	}
	run := newRun(m.tx, m.head, BySchedule, slot.Date)
	switch run.Slot = momentOf(slot.At); {
	case m.graph == nil:
		run.Why = "the flow was withdrawn before a scheduler came to the slot"
	case backfilled >= run.Slot:
		run.Why = "it was backfilled"
	case m.paused && (missed == spec.Skip || missed == spec.Latest):
		run.Why = "the flow was paused"
	case missed == spec.Skip && m.tx.Now.Sub(slot.At) > grace, missed == spec.Latest && overtaken:
		run.Why = "no scheduler was at work"
	default:
		run.deadline = m.graph.nextDeadline(run, 0)
		return run, nil
	}
	run.State, run.Ended = Skipped, run.Made
	return run, nil
}
