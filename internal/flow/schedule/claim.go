package schedule

import (
	"math"
	"strconv"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// levels are the priorities, with their shares of the places that are not reserved.
var levels = [...]struct {
	priority spec.Priority
	share    int
}{{spec.Core, 6}, {spec.Important, 3}, {spec.Normal, 1}}

const core = 0

// lane is the places of one environment.
type lane struct {
	workspace.Capacity
	// open says that the environment had a run under way at the last sweep. Every run begins with one, or after another.
	open bool
	// credit is how far each level is behind its share.
	credit [len(levels)]int
}

// choose returns the level that gets the next place, or -1. Those with work take turns by a smooth weighted round robin.
func (l *lane) choose(running [len(levels)]int, hasWork func(level int) bool) int {
	reserved := min(l.Reserved, l.Slots-1)
	if running[core] < reserved && hasWork(core) {
		return core
	}
	if max(running[core]-reserved, 0)+running[1]+running[2] >= l.Slots-reserved {
		return -1
	}
	chosen, shares := -1, 0
	for level := range levels {
		if !hasWork(level) {
			l.credit[level] = 0
			continue
		}
		l.credit[level], shares = l.credit[level]+levels[level].share, shares+levels[level].share
		if chosen < 0 || l.credit[level] > l.credit[chosen] {
			chosen = level
		}
	}
	if chosen >= 0 {
		l.credit[chosen] -= shares
	}
	return chosen
}

// claim gives the free places to queued tasks.
func (r *round) claim() error {
	for environment, l := range r.lanes {
		if l.open {
			if err := r.fill(environment, l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *round) fill(environment task.Environment, l *lane) (err error) {
	var running [len(levels)]int
	ofRun := map[int64]int{}
	err = r.Each(`SELECT run, priority FROM flow_tasks WHERE workspace = $1 AND state = 'running' AND environment = $2`, []any{r.Workspace, string(environment)}, func(scan books.Scan) error {
		run, priority := int64(0), spec.Priority("")
		err := scan(&run, &priority)
		for level := range levels {
			running[level] += bit(levels[level].priority == priority)
		}
		ofRun[run]++
		return err
	})
	var queues [len(levels)]queue
	for level := range queues {
		queues[level] = queue{round: r, environment: environment, priority: levels[level].priority, ofRun: ofRun, atOnce: max(l.Slots-running[0]-running[1]-running[2], 1), after: attemptKey{r.only, -1}}
	}
	hasWork := func(level int) (has bool) {
		if err == nil {
			has, err = queues[level].seek()
		}
		return has
	}
	for level := l.choose(running, hasWork); level >= 0 && err == nil; level = l.choose(running, hasWork) {
		err = queues[level].take()
		running[level]++
	}
	for run, count := range ofRun {
		if count > 0 {
			delete(r.unsure, run)
		}
	}
	return err
}

// queue reads the queued instances of one priority, the oldest run's first.
type queue struct {
	*round
	environment task.Environment
	priority    spec.Priority
	ofRun       map[int64]int
	atOnce      int

	read  []*Instance
	after attemptKey
	spent bool
	// cleared is the first of read, once it is known to wait for no other flow.
	cleared *Instance
}

// seek moves on to an instance that may start, and reports whether there is one.
func (q *queue) seek() (bool, error) {
	for {
		if len(q.read) == 0 {
			if err := q.readOn(); err != nil || len(q.read) == 0 {
				return false, err
			}
		}
		i := q.read[0]
		run, g, err := q.runAndGraph(i.run)
		if err != nil {
			return false, err
		}
		mine := run.ID == q.only || q.only == 0 && run.attendant == ""
		if limit := g.Outline.Parallel; !mine || run.State != Running || run.Paused || limit != 0 && q.ofRun[run.ID] >= limit {
			q.passOver(run)
			continue
		}
		if q.cleared != i {
			if waits, err := q.awaitUpstream(run, g, i); err != nil {
				return false, err
			} else if waits {
				q.read = q.read[1:]
				continue
			}
		}
		if has, err := q.regainTurn(run); err != nil {
			return false, err
		} else if has {
			q.cleared = i
			return true, nil
		}
		q.passOver(run)
	}
}

// passOver drops the first instance, and reads no more of its run.
func (q *queue) passOver(run *Run) {
	if q.read = q.read[1:]; q.after.run == run.ID {
		q.after.seq = math.MaxInt64
	}
}

func (q *queue) readOn() (err error) {
	if q.spent || q.only != 0 && q.after.run > q.only {
		return nil
	}
	q.read, err = instancesWhere(q.Tx, `state = 'queued' AND environment = $2 AND priority = $3 AND (run, seq) > ($4, $5) ORDER BY run, seq LIMIT `+strconv.Itoa(q.atOnce),
		string(q.environment), string(q.priority), q.after.run, q.after.seq)
	if q.spent = len(q.read) < q.atOnce; !q.spent {
		last := q.read[len(q.read)-1]
		q.after = attemptKey{last.run, last.seq}
	}
	return err
}

// take claims the instance that seek found.
func (q *queue) take() error {
	i := q.read[0]
	q.read = q.read[1:]
	q.ofRun[i.run]++
	run, g, err := q.runAndGraph(i.run)
	if err != nil {
		return err
	}
	return q.hold(run, g, i)
}
