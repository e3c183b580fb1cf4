package invariant

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
)

const second = 1_000_000

var (
	accounts  = jobtest.Table("accounts", "id integer key", "balance decimal(2)", "last_transfer integer")
	transfers = jobtest.Table("transfers", "id integer key", "payer integer", "payee integer", "amount decimal(2)")
	pools     = jobtest.Table("pools", "id integer key", "size decimal(2)")
	prizes    = jobtest.Table("prizes", "id integer key", "pool integer", "amount decimal(2)", "status text")
	combined  = jobtest.Table("combined", "id integer key")
	uses      = jobtest.Table("uses", "id integer key", "combined integer", "card integer", "kind text")
	schemas   = []*change.Schema{accounts, transfers, pools, prizes, combined, uses}
)

// inputs is the first line of every file.
const inputs = "inputs: {accounts: x, transfers: x, pools: x, prizes: x, combined: x, uses: x}\n"

func readFile(path, text string) ([]job.Job, error) {
	w, err := spec.Parse(path, []byte(inputs+text), plan.Args{Resolver: new(connect.Resolver), Set: map[string]string{"most": "50"}})
	if err != nil {
		return nil, err
	}
	jobs := Read(w).Jobs
	return jobs, w.Err()
}

// world is some tables, whose changes go to a rig. Times are in seconds.
type world struct {
	*jobtest.Rig
	t       testing.TB
	rows    map[string]change.Row
	waiting []change.Change
	seq     int64
}

func newWorld(t testing.TB, o jobtest.Options, text string) *world {
	t.Helper()
	jobs, err := readFile("draw.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	return &world{Rig: jobtest.New(t, o, jobs, schemas...), t: t, rows: map[string]change.Row{}}
}

// everyWay runs a story plainly, and then in several partitions with awkward rounds and little memory.
func everyWay(t *testing.T, text string, story func(w *world)) {
	t.Helper()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			story(newWorld(t, jobtest.Options{Seed: seed, Partitions: int(seed) + 1, Memory: int64(seed)}, text))
		})
	}
}

func rowOf(values string) change.Row {
	return jobtest.Row(strings.Fields(strings.ReplaceAll(values, "null", jobtest.Null))...)
}

// hide puts in a row that the watch does not hear of.
func (w *world) hide(s *change.Schema, values string) {
	w.rows[s.Table+strings.Fields(values)[0]] = rowOf(values)
}

func (w *world) add(at int64, s *change.Schema, before, after change.Row) *change.Change {
	w.seq++
	w.waiting = append(w.waiting, jobtest.Change(s, at*second, w.seq, before, after))
	return &w.waiting[len(w.waiting)-1]
}

// put inserts or updates a row.
func (w *world) put(at int64, s *change.Schema, values string) *change.Change {
	before := w.rows[s.Table+strings.Fields(values)[0]]
	w.hide(s, values)
	return w.add(at, s, before, rowOf(values))
}

func (w *world) remove(at int64, s *change.Schema, id string) {
	w.add(at, s, w.rows[s.Table+id], nil)
	delete(w.rows, s.Table+id)
}

func (w *world) snapshot(at int64, s *change.Schema, values string) *change.Change {
	c := w.put(at, s, values)
	c.Op, c.Before = change.Read, nil
	return c
}

func (w *world) truncate(at int64, s *change.Schema, origins ...string) {
	w.seq++
	w.waiting = append(w.waiting, change.Change{Op: change.Truncate, Schema: s, Origin: "db/test." + s.Table, Time: at * second, Seq: w.seq, Key: change.RowOf(origins...)})
}

func (w *world) through(at int64) {
	w.t.Helper()
	w.Advance(at*second, w.waiting...)
	w.waiting = nil
}

// brief spells times as seconds.
func brief(text string) string {
	return strings.NewReplacer("1970-01-01T00:00:0", "", "1970-01-01T00:00:", "", ".000000Z", "s", "000000:", "s:").Replace(text)
}

// expect moves the safe point, and compares what is reported meanwhile: +KEY: DETAIL, or -KEY for an end.
func (w *world) expect(at int64, want ...string) {
	w.t.Helper()
	w.through(at)
	var got []string
	slices.SortStableFunc(w.Reports, func(a, b job.Finding) int { return strings.Compare(a.Key, b.Key) })
	for _, f := range w.Reports {
		if f.Ended {
			got = append(got, brief("-"+f.Key))
		} else {
			got = append(got, brief("+"+f.Key+": "+f.Detail))
		}
	}
	if w.Reports = nil; !slices.Equal(got, want) {
		w.t.Fatalf("through %d s:\n got %s\nwant %s", at, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
	}
}

// keepsNothing fails unless each partition has only its head.
func (w *world) keepsNothing() {
	w.t.Helper()
	if extra := w.Stored() - w.Partitions*len(w.Jobs); extra != 0 {
		w.t.Fatalf("%d keys are left", extra)
	}
}
