package wide_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
	"github.com/tieout/tieout/internal/watch/wide"
)

const null = jobtest.Null

var (
	policy = jobtest.Table("policy", "id integer key", "number text", "agent_id integer", "status text", "premium decimal(2)")
	rider  = jobtest.Table("rider", "id integer key", "policy_id integer", "amount decimal(2)", "added date")
	agent  = jobtest.Table("agent", "id integer key", "name text", "branch_id integer")
)

// parse reads the wide table w, whose lines are indented by tabs and start at the file's third.
func parse(t testing.TB, text string, tables ...*change.Schema) ([]job.Job, error) {
	t.Helper()
	return parseNamed(t, "w", text, tables...)
}

func parseNamed(t testing.TB, name, text string, tables ...*change.Schema) ([]job.Job, error) {
	t.Helper()
	file := "wide:\n  " + name + ":\n    " + strings.NewReplacer("\n", "\n    ", "\t", "  ").Replace(strings.TrimSpace(text)) + "\ninputs:\n"
	for _, s := range tables {
		file += "  " + s.Table + ": x\n"
	}
	w, err := spec.Parse(filepath.Join(t.TempDir(), "shop.yaml"), []byte(file), plan.Args{Resolver: &connect.Resolver{}})
	if err != nil {
		return nil, err
	}
	return wide.Read(w).Jobs, w.Err()
}

// rig makes changes, and delivers them a transaction at a time.
type rig struct {
	*jobtest.Rig
	t       testing.TB
	time    int64
	pending []change.Change
}

func newRig(t testing.TB, o jobtest.Options, text string, tables ...*change.Schema) *rig {
	t.Helper()
	jobs, err := parse(t, text, tables...)
	if err != nil {
		t.Fatal(err)
	}
	return &rig{Rig: jobtest.New(t, o, jobs, tables...), t: t, time: 1000}
}

func (r *rig) add(s *change.Schema, before, after change.Row) *change.Change {
	r.pending = append(r.pending, jobtest.Change(s, r.time, int64(len(r.pending)), before, after))
	return &r.pending[len(r.pending)-1]
}

// put gives a row as a snapshot does, with no word of what it was.
func (r *rig) put(s *change.Schema, values ...string) *change.Change {
	c := r.add(s, nil, jobtest.Row(values...))
	c.Op = change.Read
	return c
}

func (r *rig) remove(s *change.Schema, values ...string) *change.Change {
	return r.add(s, jobtest.Row(values...), nil)
}

func (r *rig) truncate(s *change.Schema, origins ...string) {
	r.pending = append(r.pending, change.Change{
		Op: change.Truncate, Schema: s, Origin: "db/test." + s.Table, Key: change.RowOf(origins...), Time: r.time, Seq: int64(len(r.pending)),
	})
}

// commit returns what was emitted.
func (r *rig) commit() []change.Change {
	r.t.Helper()
	before := len(r.Emitted["w"])
	r.Advance(r.time, r.pending...)
	r.time, r.pending = r.time+1000, nil
	return r.Emitted["w"][before:]
}

func spell(row change.Row) string {
	var values []string
	for _, cell := range row.Cells(nil) {
		if values = append(values, string(cell)); cell == nil {
			values[len(values)-1] = "-"
		}
	}
	return strings.Join(values, "|")
}

func (r *rig) lines() (lines []string) {
	r.t.Helper()
	for row := range maps.Values(r.Rows("w")) {
		lines = append(lines, spell(row))
	}
	slices.Sort(lines)
	return lines
}

// want commits, and checks the whole output.
func (r *rig) want(rows ...string) {
	r.t.Helper()
	r.commit()
	if got := r.lines(); !slices.Equal(got, rows) {
		r.t.Fatalf("the table is\n%s\nand should be\n%s\nin quarantine: %+v", strings.Join(got, "\n"), strings.Join(rows, "\n"), r.Open())
	}
}

// wantHeld checks what is in quarantine, as KEY REASON.
func (r *rig) wantHeld(held ...string) {
	r.t.Helper()
	var got []string
	for _, f := range r.Open() {
		got = append(got, f.Key+" "+f.Reason)
	}
	if !slices.Equal(got, held) {
		r.t.Fatalf("in quarantine: %q, want %q: %+v", got, held, r.Open())
	}
}

// change replaces the table's text, and keeps its state.
func (r *rig) change(text string, tables ...*change.Schema) {
	r.t.Helper()
	shape, j, err := bound(r.t, text, tables...)
	if err != nil || shape.Digest != r.Jobs[0].Digest {
		r.t.Fatalf("the state would be dropped: %v", err)
	}
	r.Jobs[0].Job = j
	r.Restart()
}

func bound(t testing.TB, text string, tables ...*change.Schema) (job.Shape, job.Job, error) {
	t.Helper()
	jobs, err := parse(t, text, tables...)
	if err != nil {
		return job.Shape{}, nil, err
	}
	named := map[string]*change.Schema{}
	for _, s := range tables {
		named[s.Table] = s
	}
	shape, err := jobs[0].Bind(named)
	return shape, jobs[0], err
}
