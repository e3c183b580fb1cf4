package compare

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

var schema = change.NewSchema(change.Schema{
	Table: "trades", Key: []int{0}, Columns: []change.Column{{Name: "id", Kind: change.Integer}, {Name: "memo", Kind: change.Text}},
})

// world is a live table, a copy and the changes on their way. They arrive when the copy's safe point is asked for.
type world struct {
	mu           sync.Mutex
	live, copied map[string]string
	flight       []func()
	now, safe    int64
	stalled      bool
	twice        string // a key that two shards hold
	epoch        int
	bus          bus.Writer
	// These are called as the comparison reads.
	beforeLookup, afterLookup, afterScan func()
}

func newWorld(rows int) *world {
	w := &world{live: map[string]string{}, beforeLookup: func() {}, afterLookup: func() {}, afterScan: func() {}}
	for n := range rows {
		w.live[strconv.Itoa(n)] = "first"
	}
	w.copied = maps.Clone(w.live)
	return w
}

func read(id, memo string) change.Change {
	return change.Change{Op: change.Read, Schema: schema, Key: change.RowOf(id), After: change.RowOf(id, memo)}
}

func (w *world) commit(b *bus.Batch) {
	if w.bus != nil {
		if err := w.bus.Commit(context.Background(), b); err != nil {
			panic(err)
		}
	}
}

func (w *world) write(id, memo string) {
	w.live[id], w.flight = memo, append(w.flight, func() { w.copied[id] = memo })
	c := read(id, memo)
	c.Time = w.now + 1
	w.commit(&bus.Batch{Records: []bus.Record{{Stream: "trades", Time: c.Time, Value: c.AppendStored(nil)}}})
}

func (w *world) arrive() {
	for _, apply := range w.flight {
		apply()
	}
	w.flight, w.safe = nil, w.now
}

func (w *world) Schema(context.Context) (*change.Schema, error) { return schema, nil }

func (w *world) Now(context.Context) (int64, error) {
	w.now++
	w.commit(&bus.Batch{Safe: map[string]int64{"trades": w.now}})
	return w.now, nil
}

func (w *world) rows(table map[string]string, live bool) (rows []change.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, memo := range table {
		if rows = append(rows, read(id, memo)); live && id == w.twice {
			rows = append(rows, read(id, memo))
		}
	}
	return rows
}

func each(rows []change.Change, visit func(*change.Change) error) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		err = visit(&rows[i])
	}
	return err
}

func (w *world) Scan(_ context.Context, visit func(*change.Change) error) error {
	return each(w.rows(w.live, true), visit)
}

func (w *world) Lookup(_ context.Context, identities []change.Row) ([]change.Change, error) {
	w.beforeLookup()
	defer w.afterLookup()
	found := map[string]string{}
	for _, identity := range identities {
		id, _ := identity.Next()
		if memo, ok := w.live[string(id)]; ok {
			found[string(id)] = memo
		}
	}
	return w.rows(found, true), nil
}

type copied struct {
	sink.Sink
	w     *world
	epoch int
}

func (c *copied) Close() {}

func (c *copied) Claim(context.Context) (bus.Position, error) {
	c.w.epoch++
	c.epoch = c.w.epoch
	return "", nil
}

func (c *copied) Safe(context.Context, string) (int64, error) {
	if !c.w.stalled {
		c.w.arrive()
	}
	return c.w.safe, nil
}

func (c *copied) Scan(_ context.Context, _ *change.Schema, visit func(*change.Change) error) error {
	if c.w.now > 0 {
		defer c.w.afterScan()
	}
	return each(c.w.rows(c.w.copied, false), visit)
}

func (c *copied) Repair(_ context.Context, changes []change.Change) error {
	if c.epoch != c.w.epoch {
		return bus.ErrFenced
	}
	for _, mend := range changes {
		id, _ := mend.Key.Next()
		if delete(c.w.copied, string(id)); mend.Op == change.Read {
			c.w.copied[string(id)] = string(mend.After.Cells(nil)[1])
		}
	}
	return nil
}

func (w *world) expect(t *testing.T, o Options, ok bool, want string) *Report {
	t.Helper()
	o.Live, o.Sink, o.Scratch = w, "copy", t.TempDir()
	o.Open = func(context.Context) (sink.Copy, error) { return &copied{w: w}, nil }
	report, err := Table(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := report.WriteText(&got); err != nil || !strings.HasSuffix(got.String(), want) || report.OK() != ok {
		t.Fatalf("OK is %v, and the report is\n%s%v", report.OK(), got.String(), err)
	}
	if left, _ := os.ReadDir(o.Scratch); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
	return report
}

func TestEachDifferenceIsNamedAmongRowsInFlight(t *testing.T) {
	w, long := newWorld(5000), strings.Repeat("长", 100)
	for n := 4000; n < 6000; n++ {
		w.write(strconv.Itoa(n), "second")
	}
	delete(w.copied, "1")
	w.copied["2"], w.copied["-3"], w.twice = "", "stray", "4"
	w.live["5"], w.copied["5"] = long+"a", long+"b"
	report := w.expect(t, Options{}, false, `missing    trades id=1
altered    trades id=2: memo is "first", and "" in the copy
duplicated trades id=4
altered    trades id=5: memo is "长长长长长长长长长长长长长长长…", and "长长长长长长长长长长长长长长长…" in the copy
extra      trades id=-3
trades: 6,001 rows, and 5,000 in copy; 1 missing, 1 extra, 2 altered, 1 duplicated
Shards hold rows with the same key, and a copy can hold only one of each; give the table a namespace.
`)
	const want = `{"kind":"altered","row":"id=2","columns":[{"name":"memo","live":"\"first\"","copy":"\"\""}]}`
	if text, _ := json.Marshal(report); !strings.Contains(string(text), want) {
		t.Errorf("the JSON is %s", text)
	}
}

func TestMoreSuspectsThanAreHeldAtOnce(t *testing.T) {
	rows := suspectsAtOnce(schema) + 10
	w := newWorld(rows)
	clear(w.copied)
	report := w.expect(t, Options{Repair: true, Most: 3}, true, " repaired\n")
	if report.Missing != int64(rows) || report.Unlisted != int64(rows-3) || !maps.Equal(w.live, w.copied) {
		t.Errorf("%d are missing, %d unlisted, and the copy has %d", report.Missing, report.Unlisted, len(w.copied))
	}
}

func TestARowThatKeepsChangingIsUnsettled(t *testing.T) {
	w := newWorld(3)
	w.beforeLookup = func() { w.write("1", w.live["1"]+"+") }
	w.beforeLookup()
	w.expect(t, Options{}, true, "unsettled  trades id=1\ntrades: 3 rows, and 3 in copy; 1 unsettled\n")
}

func TestARowThatChangesBackIsNoAlarm(t *testing.T) {
	b, err := journal.Open(t.Context(), t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	w := newWorld(3)
	if err = b.Prepare(t.Context(), "trades", 1); err == nil {
		w.bus, err = b.Claim(t.Context(), "source")
	}
	if err != nil {
		t.Fatal(err)
	}
	defer w.bus.Close()
	w.commit(&bus.Batch{Notes: map[string][]byte{schema.ID().Note(): schema.Stored()}})
	// Whenever it is read, row 1 is on in the live table and off in the copy.
	w.write("1", "on")
	w.afterLookup = func() { w.write("1", "off"); w.arrive() }
	w.afterScan = func() { w.write("1", "on") }
	delete(w.copied, "2")
	w.expect(t, Options{Bus: b}, false, "unsettled  trades id=1\nmissing    trades id=2\ntrades: 3 rows, and 2 in copy; 1 missing, 1 unsettled\n")
}

func TestACopyThatIsBehindIsNotCalledWrong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(3)
		w.stalled = true
		w.expect(t, Options{}, true, "the copy is equal\n")
		w.write("1", "late")
		w.expect(t, Options{}, false, "1 unsettled\nThe copy did not catch up, so rows that differ may only be late; see tieout capture status.\n")
		if report := w.expect(t, Options{Repair: true}, true, "status.\n"); report.Repaired != 1 {
			t.Errorf("%d were repaired", report.Repaired)
		}
	})
}

func TestARepairThatIsOvertakenLooksAgain(t *testing.T) {
	w := newWorld(3)
	w.copied["1"], w.copied["9"] = "wrong", "stray"
	w.afterLookup = func() {
		if w.epoch == 1 { // the running process claims the sink back, and applies a later change
			w.epoch++
			w.write("1", "later")
			w.arrive()
		}
	}
	w.expect(t, Options{Repair: true}, true, "1 extra, 1 altered, 2 repaired\n")
	if !maps.Equal(w.live, w.copied) || w.copied["1"] != "later" {
		t.Errorf("the copy is %v", w.copied)
	}
}

func TestOnlySpellingIsOverlooked(t *testing.T) {
	for column, groups := range map[change.Column][][]string{
		{Kind: change.Decimal}:              {{"10", "10.00"}, {"1", "1.0"}, {"100"}, {"0", "0.000"}},
		{Kind: change.Text}:                 {{"a"}, {"a "}, {"A"}, {""}, {"1.0"}, {"1"}},
		{Kind: change.Text, Type: "bpchar"}: {{"a", "a  "}, {" a"}, {"", " "}},
		{Kind: change.JSON}: {
			{`{"a":1,"b":"é"}`, `{ "b": "\u00e9", "a": 1.0 }`, `{"a":0,"a":1,"b":"é"}`}, {"[1,2]"}, {"[2,1]"}, {"[1,2]]"}, {`"1"`}, {"-1"},
			{"100", "1e2", "0.1E+3"}, {"9007199254740993"}, {"9007199254740992"}, {"0", "-0.0"}, {"null"},
		},
	} {
		s := &change.Schema{Columns: []change.Column{column}}
		seen := []string{string(appendDigest(nil, s, change.AppendNull(nil)))}
		for _, group := range groups {
			digest := string(appendDigest(nil, s, change.RowOf(group[0])))
			if slices.Contains(seen, digest) {
				t.Errorf("%s %q is taken for another", column.Kind, group[0])
			}
			seen = append(seen, digest)
			for _, value := range group[1:] {
				if string(appendDigest(nil, s, change.RowOf(value))) != digest {
					t.Errorf("%s %q is not taken for %q", column.Kind, value, group[0])
				}
			}
		}
	}
}
