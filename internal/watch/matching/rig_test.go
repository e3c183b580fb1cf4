package matching

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
)

var start = time.Date(2026, 11, 30, 12, 0, 0, 0, time.UTC)

// at returns the time so many seconds into a test.
func at(seconds int) int64 { return start.Add(time.Duration(seconds) * time.Second).UnixMicro() }

const simplePlan = `
window: 10s
remember: 100s
sides:
  shop:
    from: {table: shop}
    time: at
    fields: {ref: text, total: decimal(2), at: timestamp}
    amount: total
    currency: "'EUR'"
  bank:
    from: {table: bank}
    time: at
    fields: {ref: text, total: decimal(2), at: timestamp}
    amount: total
match:
  - name: exact
    where: [shop.ref = bank.ref, shop.total = bank.total]
`

// jobOf reads a plan whose sides are tables of their own names.
func jobOf(t testing.TB, yaml string, tables ...string) *planJob {
	t.Helper()
	w, err := spec.Parse(filepath.Join(t.TempDir(), "plan.yaml"), []byte(yaml), plan.Args{})
	if err != nil {
		t.Fatal(err)
	}
	w.Sides = [2]string(tables)
	jobs := Read(w).Jobs
	if len(jobs) == 0 {
		t.Fatal(w.Err())
	}
	j := jobs[0].(*planJob)
	j.repeats = [2]bool{} // they stand for captured tables
	return j
}

// story is a watch of two tables, with the columns id, ref, total, at and memo.
type story struct {
	*jobtest.Rig
	t       *testing.T
	schemas map[string]*change.Schema
	rows    map[string]change.Row
	changes []change.Change
	seq     int64
}

var plainly jobtest.Options

func newStory(t *testing.T, yaml string, o jobtest.Options, adjust ...func(*planJob)) *story {
	s := &story{t: t, schemas: map[string]*change.Schema{}, rows: map[string]change.Row{}}
	for _, name := range []string{"shop", "bank"} {
		s.schemas[name] = jobtest.Table(name, "id integer key", "Ref text", "total text", "at timestamp", "memo text")
	}
	j := jobOf(t, yaml, "shop", "bank")
	for _, a := range adjust {
		a(j)
	}
	s.Rig = jobtest.New(t, o, []job.Job{j}, s.schemas["shop"], s.schemas["bank"])
	return s
}

// tell runs a test plainly, and then in partitions with restarts, with and without memory.
func tell(t *testing.T, yaml string, test func(s *story), adjust ...func(*planJob)) {
	for _, o := range []jobtest.Options{plainly, {Partitions: 3, Seed: 1}, {Partitions: 2, Seed: 2, Memory: 1}} {
		t.Run(fmt.Sprint("seed ", o.Seed), func(t *testing.T) {
			s := newStory(t, yaml, o, adjust...)
			test(s)
			if parts := s.figure("repeated", "dropped", "superseded", "refused", "changed_after_match", "frozen", "provisional", "unmatched"); parts != s.figure("read") {
				t.Errorf("of %d rows read, %d are accounted for", s.figure("read"), parts)
			}
		})
	}
}

// write makes changes at some second. Each is "TABLE ID REF TOTAL SECOND [MEMO]", or "TABLE ID" for a delete.
func (s *story) write(second int, lines ...string) {
	for _, line := range lines {
		words := strings.Fields(line)
		var after change.Row
		if len(words) > 2 {
			var own int
			if _, err := fmt.Sscan(words[4], &own); err != nil {
				s.t.Fatal(err)
			}
			after = jobtest.Row(words[1], words[2], words[3], time.UnixMicro(at(own)).UTC().Format(time.DateTime), strings.Join(words[5:], " "))
		}
		s.seq++
		s.changes = append(s.changes, jobtest.Change(s.schemas[words[0]], at(second), s.seq, s.rows[words[0]+words[1]], after))
		s.rows[words[0]+words[1]] = after
	}
}

// writeAs is write for changes that have no before image.
func (s *story) writeAs(op change.Op, second int, lines ...string) {
	for _, line := range lines {
		s.write(second, line)
		s.changes[len(s.changes)-1].Op, s.changes[len(s.changes)-1].Before = op, nil
	}
}

func (s *story) truncate(second int, table string) {
	s.seq++
	s.changes = append(s.changes, change.Change{Op: change.Truncate, Schema: s.schemas[table], Origin: "db/test." + table, Time: at(second), Seq: s.seq})
}

// through moves the safe point, and checks the open findings. Each is "SUBJECT KEY REASON".
func (s *story) through(second int, want ...string) {
	s.t.Helper()
	s.Advance(at(second), s.changes...)
	s.changes = nil
	s.expect(want...)
}

func (s *story) expect(want ...string) {
	s.t.Helper()
	var got []string
	for _, f := range s.Open() {
		key := f.Key
		if s.Partitions > 1 && (strings.Contains(key, "truncate/") || strings.Contains(key, "old-rows")) {
			key = key[:strings.LastIndexByte(key, '/')]
		}
		got = append(got, f.Subject+" "+key+" "+f.Reason)
	}
	if got = slices.Compact(got); !slices.Equal(got, want) {
		s.t.Fatalf("the findings are %q, and should be %q", got, want)
	}
	if open := s.figure("open_breaks", "quarantined"); open != int64(len(s.Open())) {
		s.t.Fatalf("the figures count %d findings of %d", open, len(s.Open()))
	}
}

func (s *story) figure(names ...string) (sum int64) {
	for _, m := range s.Members {
		for _, name := range names {
			sum += m.Results[0].Figures[name]
		}
	}
	return sum
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, and should be %v", what, got, want)
	}
}
