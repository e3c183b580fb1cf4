package wide_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

const judged = `
from: policy
lookups: {agent: agent_id}
columns: [premium, agent.name]
quality:
	has_agent: agent.name is not null
	positive: premium > 0
`

func order(act job.Act, key string) job.Order {
	return job.Order{Job: "wide/w", Act: act, Subject: "wide/w", Key: key}
}

func TestRowIsHeldUntilItIsMended(t *testing.T) {
	r := newRig(t, awkward, judged, policy, agent)
	r.put(policy, "7", "P", "1", "new", "-1.00")
	r.want()
	f := r.Open()[0]
	if want := `{"rules":{"has_agent":"agent.name is not null","positive":"premium \u003e 0"},"row":{"id":7,"premium":"-1.00","agent_name":null}}`; string(f.Evidence) != want ||
		f.Kind != job.Quarantined || f.Subject != "wide/w" || f.Key != "id=7" || f.Time != 1000 {
		t.Fatalf("%+v\n%s", f, f.Evidence)
	}
	r.put(agent, "1", "Ann", null)
	if r.want(); r.Open()[0].Time != 1000 || strings.Contains(r.Open()[0].Detail, "has_agent") {
		t.Fatalf("%+v", r.Open())
	}
	r.put(policy, "7", "P", "1", "new", "1.00")
	r.want("7|1.00|Ann")
	r.wantHeld()
	r.put(policy, "7", "P", "1", "new", null)
	r.want()
	r.wantHeld("id=7 quality")
	r.remove(policy, "7", "P", "1", "new", null)
	r.want()
	r.wantHeld()
}

func TestHalfATransactionRaisesNothing(t *testing.T) {
	for seed := range uint64(10) {
		r := newRig(t, jobtest.Options{Seed: seed + 1, Partitions: 2, Memory: 1}, judged, policy, agent)
		for range 3 {
			r.truncate(agent)
			for _, id := range []string{"1", "2", "3", "4", "5"} {
				r.put(policy, id, "P", id, "new", "1.00")
				r.put(agent, id, "A", null)
			}
			r.commit()
		}
		if len(r.Reports) > 0 || len(r.Emitted["w"]) != 5 {
			t.Fatalf("seed %d: %d changes, and %+v", seed+1, len(r.Emitted["w"]), r.Reports)
		}
	}
}

func TestChangedRulesJudgeEveryRow(t *testing.T) {
	r := newRig(t, awkward, judged, policy, agent)
	r.put(agent, "1", "Ann", null)
	r.put(policy, "1", "P", "1", "new", "0.00")
	r.put(policy, "2", "P", "1", "new", "9.00")
	r.want("2|9.00|Ann")
	r.change(strings.Replace(judged, "premium > 0", "premium < 5", 1), policy, agent)
	r.want("1|0.00|Ann")
	r.wantHeld("id=2 quality")
}

func TestReplayAndDiscard(t *testing.T) {
	r := newRig(t, awkward, judged, policy, agent)
	r.put(agent, "1", "Ann", null)
	r.put(policy, "1", "P", "1", "new", "0.00")
	r.want()
	if r.Order(order(job.Replay, "id=1")); len(r.Reports) != 2 {
		t.Fatalf("a row that still fails was not reported anew: %+v", r.Reports)
	}
	r.wantHeld("id=1 quality")
	r.Order(order(job.Discard, "id=1"))
	r.put(policy, "1", "P", "1", "paid", "0.00")
	r.change(strings.Replace(judged, "has_agent", "agent_known", 1), policy, agent)
	r.want()
	r.wantHeld()
	r.put(policy, "1", "P", "1", "new", "-1.00")
	r.want()
	r.wantHeld("id=1 quality")
	r.Order(order(job.Discard, "id=1"))
	r.put(policy, "1", "P", "1", "new", "1.00")
	r.want("1|1.00|Ann")

	before := len(r.Reports)
	if r.Order(order(job.Replay, "id=99")); len(r.Reports) != before+1 || !r.Reports[before].Ended {
		t.Fatalf("the finding of a row that is not there was not ended once: %+v", r.Reports[before:])
	}
}

func TestBadChildHoldsItsParent(t *testing.T) {
	r := newRig(t, awkward, `
from: policy
children:
	rider:
		on: policy_id
		where: added is null or added > '2000-01-01'
		quality: {paid: amount >= 0}
		aggregates: {share: sum(1 / amount)}
columns: {each: premium / rider.share}`, policy, rider)
	r.put(policy, "1", "P", null, "new", "1.00")
	r.put(rider, "1", "1", "1.00", null)
	r.put(rider, "3", null, "0.00", null)
	r.put(rider, "4", "1", "0.00", "1999-01-01")
	r.want("1|1.00000000")
	for reason, values := range map[string][]string{"expression": {"0.00", null}, "quality": {"-2.00", null}, "unreadable": {"1.00", "0000-00-00"}} {
		r.put(rider, "2", "1", values[0], values[1])
		r.want()
		if r.wantHeld("id=1 " + reason); !strings.Contains(string(r.Open()[0].Evidence), `"source":{"name":"rider","key":"id=2"`) {
			t.Errorf("%s", r.Open()[0].Evidence)
		}
	}
	r.remove(rider, "2", "1", null, null)
	r.want("1|1.00000000")
	r.wantHeld()
}

func TestChildWithNoKeyIsHeldAlone(t *testing.T) {
	note := jobtest.Table("note", "id text key", "about text")
	r := newRig(t, awkward, "from: policy\nchildren:\n\tnote: cast(about as integer) = policy.id\ncolumns: note.count", policy, note)
	r.put(policy, "1", "P", null, "new", null)
	r.put(note, "a,b", "one")
	r.put(note, "c", "two")
	r.want("1|0")
	r.Order(order(job.Replay, `note/id="a,b"`), order(job.Discard, "note/id=c"))
	r.wantHeld(`note/id="a,b" expression`)
	r.put(note, "a,b", "1")
	r.want("1|1")
	r.wantHeld()
}

func TestAmbiguousLookupAndOverflow(t *testing.T) {
	big := jobtest.Table("big", "id integer key", "policy_id integer", "n integer")
	r := newRig(t, awkward, `
from: policy
children: {big: {on: policy_id, aggregates: {n: sum(n)}}}
lookups: {agent: name = policy.number}
columns: [agent.id, big.n]`, policy, agent, big)
	r.put(policy, "1", "Ann", null, "new", null)
	r.put(agent, "1", "Ann", null)
	r.put(agent, "2", "Ann", null)
	r.want()
	r.wantHeld("id=1 ambiguous")
	nines := strings.Repeat("9", 38)
	r.put(agent, "1", "Bo", null)
	r.put(big, "1", "1", nines)
	r.put(big, "2", "1", nines)
	r.want()
	r.wantHeld("id=1 expression")
	r.put(big, "3", "1", "-"+nines)
	r.want("1|2|" + nines)
}

func TestARowThatLacksAColumnIsHeld(t *testing.T) {
	whole := map[*change.Schema][]string{
		policy: {"1", "P", "1", "new", "1.00"}, rider: {"1", "1", "2.00", "2026-01-01"}, agent: {"1", "Ann", null},
	}
	for _, c := range []struct {
		of           *change.Schema
		column, line string
		held         string
		left         []string
	}{
		{policy, "status", ":4:", "id=1", nil}, // as a null, where would turn the row away
		{policy, "premium", ":8:", "id=1", nil},
		{policy, "agent_id", ":7:", "id=1", nil},
		{rider, "added", ":6:", "id=1", nil},
		{rider, "amount", ":6:", "id=1", nil},
		{rider, "policy_id", ":6:", "rider/id=1", []string{"1|1.00|-|Ann"}},
		{agent, "name", ":8:", "id=1", nil},
		{agent, "branch_id", "", "", []string{"1|1.00|2.00|Ann"}},
	} {
		t.Run(c.column, func(t *testing.T) {
			r := newRig(t, awkward, `
from: policy
where: status <> 'draft'
children:
	rider: {on: policy_id, where: added > '2000-01-01', aggregates: {total: sum(amount)}}
lookups: {agent: agent_id}
columns: [premium, rider.total, agent.name]`, policy, rider, agent)
			for _, s := range []*change.Schema{policy, rider, agent} {
				r.put(s, whole[s]...)
			}
			r.want("1|1.00|2.00|Ann")
			at := change.Find(c.of.Columns, c.column)
			without := change.NewSchema(change.Schema{Table: c.of.Table, Key: c.of.Key, Columns: slices.Delete(slices.Clone(c.of.Columns), at, at+1)})
			r.put(without, slices.Delete(slices.Clone(whole[c.of]), at, at+1)...)
			if r.want(c.left...); c.held != "" {
				r.Order(order(job.Replay, c.held))
				r.wantHeld(c.held + " no_column")
				if detail := r.Open()[0].Detail; !strings.Contains(detail, c.of.Table+` had no column "`+c.column) || !strings.Contains(detail, "shop.yaml"+c.line) {
					t.Error(detail)
				}
			}
			r.put(c.of, whole[c.of]...)
			r.want("1|1.00|2.00|Ann")
			r.wantHeld()
		})
	}
}
