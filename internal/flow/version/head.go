package version

import (
	"encoding/json"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
)

// Head is the version that new runs of a flow take in one environment.
type Head struct {
	Environment task.Environment `json:"environment"`
	Flow        string           `json:"flow"`
	// Version is 0 once the flow has been withdrawn.
	Version int64 `json:"version"`
	// Principal is whose grants its runs have.
	Principal string      `json:"principal"`
	Since     time.Time   `json:"since"`
	Revision  int64       `json:"-"`
	Timing    spec.Timing `json:"timing"`
}

// SetHead puts a version in effect, or with nil withdraws the flow. The caller checks that this is allowed, and logs it.
func SetHead(tx *books.Tx, e task.Environment, flow string, v *Version, principal string) error {
	if v == nil {
		v = new(Version)
	}
	var revision int64
	if _, err := tx.Get(`SELECT coalesce(max(revision), 0) + 1 FROM flow_heads WHERE workspace = $1`, []any{tx.Workspace}, &revision); err != nil {
		return err
	}
	timing, _ := json.Marshal(v.Outline.Timing) // it holds only text and numbers
	if err := tx.Put(`flow_heads (workspace, environment, flow, version, principal, since, revision, timing)`,
		books.Replacing("workspace, environment, flow", "version, principal, since, revision, timing"),
		[]any{tx.Workspace, string(e), flow, v.Number, principal, tx.Now.UnixMicro(), revision, string(timing)}); err != nil {
		return err
	}
	if e == task.Production { // a scheduler that is down now will owe slots to the earlier timing too
		if err := tx.Put(`flow_timings (workspace, flow, revision, since, timing)`, "", []any{tx.Workspace, flow, revision, tx.Now.UnixMicro(), string(timing)}); err != nil {
			return err
		}
	}
	if _, err := tx.Exec(`DELETE FROM flow_uses WHERE workspace = $1 AND environment = $2 AND flow = $3`, tx.Workspace, string(e), flow); err != nil {
		return err
	}
	if err := v.NoteOrigins(tx, e); err != nil {
		return err
	}
	var values []any
	for _, s := range v.Outline.Steps {
		for writes, uses := range [][]task.Use{s.Footprint.Reads, s.Footprint.Writes} {
			for _, u := range uses {
				values = append(values, tx.Workspace, string(e), u.String(), writes, flow, s.Name)
			}
		}
	}
	return tx.Put(`flow_uses (workspace, environment, thing, writes, flow, task)`, `ON CONFLICT DO NOTHING`, values)
}

func eachHead(tx *books.Tx, where string, args []any, visit func(*Head) error) error {
	return tx.Each(`SELECT environment, flow, version, principal, since, revision, timing FROM flow_heads WHERE workspace = $1 AND `+where,
		append([]any{tx.Workspace}, args...), func(scan books.Scan) error {
			h, since, timing := new(Head), int64(0), ""
			if err := scan((*string)(&h.Environment), &h.Flow, &h.Version, &h.Principal, &since, &h.Revision, &timing); err != nil {
				return err
			}
			h.Since = time.UnixMicro(since).UTC()
			if err := json.Unmarshal([]byte(timing), &h.Timing); err != nil {
				return err
			}
			return visit(h)
		})
}

// HeadOf returns nil for a flow that is not in effect there.
func HeadOf(tx *books.Tx, e task.Environment, flow string) (head *Head, err error) {
	err = eachHead(tx, `environment = $2 AND flow = $3 AND version <> 0`, []any{string(e), flow}, func(h *Head) error {
		head = h
		return nil
	})
	return head, err
}

// Heads visits those of both environments that have changed since a revision, in order, the withdrawn ones too.
func Heads(tx *books.Tx, after int64, visit func(*Head) error) error {
	return eachHead(tx, `revision > $2 ORDER BY revision`, []any{after}, visit)
}

// Users returns the tasks in effect that write a thing, or else those that read it.
func Users(tx *books.Tx, e task.Environment, thing task.Thing, writing bool) (users []spec.After, err error) {
	writes := 0
	if writing {
		writes = 1
	}
	err = tx.Each(`SELECT flow, task FROM flow_uses WHERE workspace = $1 AND environment = $2 AND thing = $3 AND writes = $4 ORDER BY flow, task`,
		[]any{tx.Workspace, string(e), thing.String(), writes}, func(scan books.Scan) error {
			users = append(users, spec.After{})
			return scan(&users[len(users)-1].Flow, &users[len(users)-1].Task)
		})
	return users, err
}
