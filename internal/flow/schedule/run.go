package schedule

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// State is that of a run or of a task, or the outcome of an attempt.
type State string

// The states.
const (
	// Pending is a task that needs others of its run. Blocked is one that still did when the run ended.
	Pending State = "pending"
	Blocked State = "blocked"
	// Queued is a task that lacks only a place, or a run that waits for its turn.
	Queued  State = "queued"
	Running State = "running"
	// Waiting is a task that waits for its next try, for something outside, or for another flow.
	Waiting   State = "waiting"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	// Cancelling is a run that was cancelled, while its tasks are stopping.
	Cancelling State = "cancelling"
	Cancelled  State = "cancelled"
	// Skipped is a missed slot.
	Skipped State = "skipped"
	// Interrupted is an attempt whose scheduler stopped.
	Interrupted State = "interrupted"
)

// Cause is what started a run.
type Cause string

// The causes.
const (
	BySchedule Cause = "schedule"
	ByFile     Cause = "file"
	ByCall     Cause = "call"
	ByBackfill Cause = "backfill"
	ByTrial    Cause = "trial"
)

// Moment is microseconds since 1970, or 0 for none. In JSON it is a time.
type Moment int64

func momentOf(t time.Time) Moment {
	if t.IsZero() {
		return 0
	}
	return Moment(t.UnixMicro())
}

// Time returns it in UTC.
func (m Moment) Time() time.Time { return time.UnixMicro(int64(m)).UTC() }

// MarshalJSON writes RFC 3339.
func (m Moment) MarshalJSON() ([]byte, error) { return m.Time().MarshalJSON() }

// UnmarshalText reads it.
func (m *Moment) UnmarshalText(text []byte) error {
	var t time.Time
	err := t.UnmarshalText(text)
	*m = momentOf(t)
	return err
}

func (m Moment) add(d time.Duration) Moment { return m + Moment(d.Microseconds()) }

func sooner(a, b Moment) Moment {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// Run is a flow at work for one business date. Runs count from 1 in each workspace.
type Run struct {
	ID          int64            `json:"run"`
	Environment task.Environment `json:"environment"`
	Flow        string           `json:"flow"`
	Date        string           `json:"date"`
	Cause       Cause            `json:"cause"`
	Actor       string           `json:"actor,omitempty"`
	// Params are those that were given. The others have the defaults of its version.
	Params map[string]string `json:"params,omitempty"`
	// Version and Principal are settled when it begins.
	Version   int64  `json:"version"`
	Principal string `json:"principal"`
	State     State  `json:"state"`
	Paused    bool   `json:"paused,omitempty"`
	// Alone says that it waits for no other flow.
	Alone bool   `json:"alone,omitempty"`
	Why   string `json:"why,omitempty"`
	Slot  Moment `json:"slot,omitzero"`
	Made  Moment `json:"made"`
	Began Moment `json:"began,omitzero"`
	Ended Moment `json:"ended,omitzero"`
	// The rest say what holds it up, and only Show, List and Trigger fill them in. Behind is a run that has or gets the turn that it wants.
	FlowPaused bool  `json:"flow_paused,omitempty"`
	Behind     int64 `json:"behind,omitempty"`
	// Waiting names a task and what that waits for, while none is running. AwaitsRun is the other flow's run, if there is one.
	Waiting   string `json:"waiting,omitempty"`
	AwaitsRun int64  `json:"awaits_run,omitempty"`
	// Keeps says why it does not give up its turn while it waits for another flow.
	Keeps string `json:"keeps_turn,omitempty"`

	// once is a key that no other run of the flow has, or "".
	once string
	// It begins when fewer than atOnce runs of its flow have a turn. Aside says that it has given its own up.
	atOnce int
	aside  bool
	// attendant is the presence of the command that runs it in the foreground. No scheduler takes its tasks.
	attendant string
	// deadline is the next one to look at.
	deadline Moment
}

const runColumns = `run, environment, flow, date, cause, actor, once, params, slot, made, at_once, alone,
	version, principal, state, paused, aside, why, attendant, deadline, began, ended`

// notOver names the states too, so that SQLite takes the index of open runs and reads none of their history.
const notOver = `ended = 0 AND state IN ('queued', 'running', 'cancelling')`

// runsWhere takes a condition whose values count from $2.
func runsWhere(tx *books.Tx, where string, args ...any) (runs []*Run, err error) {
	err = tx.Each(`SELECT `+runColumns+` FROM flow_runs WHERE workspace = $1 AND `+where, append([]any{tx.Workspace}, args...), func(scan books.Scan) error {
		r, params := new(Run), ""
		runs = append(runs, r)
		if err := scan(&r.ID, &r.Environment, &r.Flow, &r.Date, &r.Cause, &r.Actor, &r.once, &params, &r.Slot, &r.Made, &r.atOnce, &r.Alone,
			&r.Version, &r.Principal, &r.State, &r.Paused, &r.aside, &r.Why, &r.attendant, &r.deadline, &r.Began, &r.Ended); err != nil {
			return err
		}
		return json.Unmarshal([]byte(params), &r.Params)
	})
	return runs, err
}

// runWhere returns the first, or nil.
func runWhere(tx *books.Tx, where string, args ...any) (*Run, error) {
	runs, err := runsWhere(tx, where, args...)
	if len(runs) == 0 || err != nil {
		return nil, err
	}
	return runs[0], nil
}

func getRun(tx *books.Tx, id int64) (*Run, error) {
	run, err := runWhere(tx, `run = $2`, id)
	if run == nil && err == nil {
		err = &fault.Error{Problem: fmt.Sprintf("the workspace %s has no run %d", tx.Workspace, id), Mend: "see tieout flow runs", Cause: fault.ErrMissing}
	}
	return run, err
}

// insertRuns gives some runs of one flow their numbers.
func insertRuns(tx *books.Tx, runs ...*Run) error {
	if len(runs) == 0 {
		return nil
	}
	if err := pulse(tx, len(runs)); err != nil {
		return err
	}
	if err := wakeWaitsOn(tx, runs[0].flowKey()); err != nil {
		return err
	}
	var last int64
	if _, err := tx.Get(`SELECT runs FROM flow_pulses WHERE workspace = $1`, []any{tx.Workspace}, &last); err != nil {
		return err
	}
	var values []any
	for i, r := range runs {
		r.ID = last - int64(len(runs)-1-i)
		params, _ := json.Marshal(r.Params) // it holds only text
		values = append(values, tx.Workspace, r.ID, string(r.Environment), r.Flow, r.Date, string(r.Cause), r.Actor, r.once, string(params), int64(r.Slot), int64(r.Made), r.atOnce, bit(r.Alone),
			r.Version, r.Principal, string(r.State), bit(r.Paused), bit(r.aside), storable(r.Why), r.attendant, int64(r.deadline), int64(r.Began), int64(r.Ended))
	}
	return tx.Put(`flow_runs (workspace, `+runColumns+`)`, "", values)
}

func (r *Run) save(tx *books.Tx) error {
	_, err := tx.Exec(`UPDATE flow_runs SET version = $3, principal = $4, state = $5, paused = $6, aside = $7, why = $8, attendant = $9, deadline = $10, began = $11, ended = $12
		WHERE workspace = $1 AND run = $2`,
		tx.Workspace, r.ID, r.Version, r.Principal, string(r.State), bit(r.Paused), bit(r.aside), storable(r.Why), r.attendant, int64(r.deadline), int64(r.Began), int64(r.Ended))
	return err
}

// end keeps the deadlines of a run that has failed, since they may yet be missed, unless it was a trial.
func (r *Run) end(tx *books.Tx, state State, why string) error {
	if r.State, r.Why, r.Ended, r.Paused, r.aside, r.attendant = state, why, momentOf(tx.Now), false, false, ""; state != Failed || r.Cause == ByTrial {
		r.deadline = 0
	}
	if err := wakeWaitsOn(tx, r.flowKey()); err != nil {
		return err
	}
	return r.save(tx)
}

// pulse tells schedulers that there is news, and counts new runs.
func pulse(tx *books.Tx, runs int) error {
	_, err := tx.Exec(`INSERT INTO flow_pulses (workspace, runs, orders) VALUES ($1, $2, 1)
		ON CONFLICT (workspace) DO UPDATE SET runs = flow_pulses.runs + excluded.runs, orders = flow_pulses.orders + 1`, tx.Workspace, runs)
	return err
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// storable mends what PostgreSQL takes for no text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
