package schedule

import (
	"cmp"
	"fmt"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// newRun returns one that is queued, and not stored yet.
func newRun(tx *books.Tx, head *version.Head, cause Cause, date string) *Run {
	return &Run{
		Environment: head.Environment, Flow: head.Flow, Date: date, Cause: cause, Version: head.Version, Principal: head.Principal,
		State: Queued, Made: momentOf(tx.Now), atOnce: cmp.Or(head.Timing.AtOnce, 1),
	}
}

// begin gives a run the instances of a version.
func (r *Run) begin(tx *books.Tx, g *graph) error {
	var values []any
	for _, n := range g.nodes {
		waits, state := int64(0), Queued
		for _, needed := range n.needs {
			s := n.facing(n.first, needed)
			waits, state = waits+s.end-s.first, Pending
		}
		for seq := n.first; seq < n.end; seq++ {
			partition := ""
			if n.Each {
				partition = g.Outline.Partitions[seq-n.first]
			}
			values = append(values, tx.Workspace, r.ID, seq, string(r.Environment), n.Name, partition, string(cmp.Or(n.Tries.Priority, spec.Normal)), string(state), waits)
		}
	}
	if err := tx.Put(`flow_tasks (workspace, run, seq, environment, task, part, priority, state, waits)`, "", values); err != nil {
		return err
	}
	r.State, r.Version, r.Began = Running, g.Number, momentOf(tx.Now)
	return r.save(tx)
}

// flowKey names a flow in one environment.
type flowKey struct {
	environment task.Environment
	flow        string
}

func (r *Run) flowKey() flowKey { return flowKey{r.Environment, r.Flow} }

// admit begins the runs whose turn it is, in any flow. Its query leaves out only the flows that surely have no turn free.
func (r *round) admit() error {
	var flows []flowKey
	err := r.Each(`SELECT environment, flow FROM flow_runs q WHERE workspace = $1 AND ended = 0 AND state = 'queued' AND paused = 0 GROUP BY flow, environment
		HAVING max(at_once) > (SELECT count(*) FROM flow_runs a WHERE a.workspace = $1 AND a.ended = 0 AND a.state IN ('running', 'cancelling') AND a.flow = q.flow AND a.environment = q.environment
			AND a.aside = 0)
		AND NOT EXISTS (SELECT 1 FROM flow_pauses p WHERE p.workspace = $1 AND p.environment = q.environment AND p.flow = q.flow)
		ORDER BY min(run)`, []any{r.Workspace}, func(scan books.Scan) error {
		flows = append(flows, flowKey{})
		return scan(&flows[len(flows)-1].environment, &flows[len(flows)-1].flow)
	})
	if err != nil {
		return err
	}
	room := batch
	for _, f := range flows {
		admitted, err := r.admitTo(f)
		if err != nil {
			return err
		}
		if room -= bit(admitted); room == 0 {
			r.more = true
			break
		}
	}
	return nil
}

// admitTo begins the runs of a flow whose turn it is, and reports whether there were any.
func (r *round) admitTo(f flowKey) (admitted bool, err error) {
	if paused, err := isPaused(r.Tx, f); paused || err != nil {
		return false, err
	}
	underway, err := turnsOf(r.Tx, f)
	if err != nil {
		return false, err
	}
	if err := underway.heedOrder(r.Tx, r.graphs, f); err != nil {
		return false, err
	}
	for ; ; admitted = true {
		next, err := underway.next(r.Tx, f)
		if next == nil || err != nil {
			return admitted, err
		}
		run := r.adopt(next)
		if err := r.start(run); err != nil {
			return false, err
		}
		if run.Ended == 0 {
			underway = append(underway, turn{run: run.ID, cause: run.Cause, date: run.Date})
		}
	}
}

// start begins a run with the version that is in effect now, or ends it if that cannot be.
func (r *round) start(run *Run) error {
	r.unsure[run.ID] = true
	if run.Began != 0 { // it is rerun
		run.State = Running
		r.tell(run, nil)
		return run.save(r.Tx)
	}
	defer r.tell(run, nil)
	head, err := version.HeadOf(r.Tx, run.Environment, run.Flow)
	if err != nil {
		return err
	} else if head == nil {
		return run.end(r.Tx, Cancelled, "the flow was withdrawn before the run began")
	}
	g, err := r.graphs.get(r.Tx, run.Flow, head.Version)
	if err != nil {
		return err
	}
	if err := g.check(run.Params); err != nil {
		return run.end(r.Tx, Failed, fmt.Sprintf("it cannot begin with version %d: %v", head.Version, err))
	}
	if run.Principal = head.Principal; run.Version != head.Version {
		run.deadline = g.nextDeadline(run, 0)
		r.wakeAt(run.deadline)
	}
	return run.begin(r.Tx, g)
}

func isPaused(tx *books.Tx, f flowKey) (bool, error) {
	return tx.Get(`SELECT 1 FROM flow_pauses WHERE workspace = $1 AND environment = $2 AND flow = $3`, []any{tx.Workspace, string(f.environment), f.flow}, new(int))
}
