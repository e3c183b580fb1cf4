package matching

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
)

func withRules(rules string) string {
	return strings.Replace(simplePlan, "    amount: total\n", "    amount: total\n    clean: "+rules+"\n", 1)
}

func TestABreakWaitsForItsWindowAndALateCounterpartEndsIt(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 1", "shop 2 B 7.5 1", "bank 1 A 5 1")
		s.through(10)
		equal(s.t, "checked", s.Checked, at(0))
		equal(s.t, "provisional", s.figure("provisional"), 3)
		s.through(11, "shop id=2 no_counterpart")
		f := s.Open()[0]
		equal(s.t, "the break", fmt.Sprintln(f.Time, f.Amount, f.Currency, f.MatchKey, *f.Fields[0].Value), fmt.Sprintln(at(1), "7.50 EUR B B"))
		equal(s.t, "checked", s.Checked, at(1))
		s.write(500, "bank 2 B 7.50 500")
		s.through(500)
		equal(s.t, "frozen", s.figure("frozen"), 4)
		equal(s.t, "rows of matches", len(s.Rows(spec.Matches)), 4)
		equal(s.t, "reports", len(s.Reports), 2)
		s.through(1000)
		if s.Stored() > 4*s.Partitions {
			s.t.Errorf("%d keys outlast the rows", s.Stored())
		}
	})
}

func TestUpdatesAndDeletesReviseBreaks(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 1", "bank 1 A 6 1", "shop 2 B 1 1", "bank 2 B 1 1", "bank 3 B 1 1")
		s.through(20, "bank id=1 differs", "bank id=3 counterpart_taken", "shop id=1 differs")
		equal(s.t, "the detail", s.Open()[0].Detail, "pass exact: shop.total = bank.total (shop 5.00, bank 6.00)")
		equal(s.t, "the evidence", string(s.Open()[0].Evidence), `{"counterpart":"id=1"}`)
		s.write(21, "bank 1 A 7 1", "bank 3")
		s.through(21, "bank id=1 differs", "shop id=1 differs")
		equal(s.t, "reports", len(s.Reports), 6) // two revised and one ended, with no flapping
		s.write(22, "bank 1 A 5 1")
		s.through(22)
	})
}

func TestAChangeToAFrozenRowIsABreak(t *testing.T) {
	for name, backlog := range map[string]bool{"as it comes": false, "in a backlog": true} {
		t.Run(name, func(t *testing.T) {
			tell(t, simplePlan, func(s *story) {
				if s.write(1, "shop 1 A 5 1", "bank 1 A 5 1", "shop 2 B 5 1", "bank 2 B 5 1"); !backlog {
					s.through(15)
				}
				s.write(20, "shop 1 A 6 1", "bank 1 A 5.00 1 a memo that nothing reads", "bank 2")
				s.through(40, "bank id=2 deleted_after_match", "shop id=1 changed_after_match")
				equal(s.t, "the amount", s.Open()[1].Amount, "6.00")
				reports := len(s.Reports)
				s.writeAs(change.Read, 41, "shop 1 A 6 1")
				s.through(41, "bank id=2 deleted_after_match", "shop id=1 changed_after_match")
				equal(s.t, "reports after a snapshot", len(s.Reports), reports)
				s.write(42, "bank 9 A 6 41")
				s.through(60, "bank id=2 deleted_after_match", "bank id=9 no_counterpart", "shop id=1 changed_after_match")
				s.write(61, "shop 1 A 5 1", "bank 2 B 5 1", "bank 9")
				s.through(80)
				equal(s.t, "matches", s.figure("matches"), 2)
			})
		})
	}
}

func TestOldRows(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 1", "bank 1 A 5 1")
		s.through(20)
		s.writeAs(change.Read, 30, "shop 1 A 5 1", "shop 2 never-seen 5 0")
		s.writeAs(change.Insert, 30, "bank 1 A 5 1")
		s.through(50, "shop id=2 no_counterpart")
		s.write(51, "shop 2")
		s.through(200)
		s.write(201, "shop 1 A 5 1 memo", "bank 1 A 6 1")
		s.through(201, "bank id=1 changed_after_match")
		s.writeAs(change.Read, 202, "shop 1 A 5 1")
		s.through(202, "bank id=1 changed_after_match", "plan shop/old-rows too_old")
		s.Order(job.Order{Job: Name, Act: job.Discard, Key: s.Open()[1].Key})
		s.expect("bank id=1 changed_after_match")
	})
}

func TestAnInputsEventsAreUpserts(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 1")
		s.writeAs(change.Insert, 2, "bank 1 A 4 2", "bank 1 A 5 2")
		s.through(20)
		s.writeAs(change.Insert, 30, "bank 1 A 5 2")
		s.through(50)
		s.through(200)
		s.writeAs(change.Insert, 201, "bank 1 A 5 2")
		s.writeAs(change.Insert, 201, "bank 1 A 5 2")
		s.through(201, "plan bank/id=1 too_old")
		s.Order(job.Order{Job: Name, Act: job.Replay, Key: "bank/id=1"})
		s.expect("bank id=1 no_counterpart")
	}, func(j *planJob) { j.upserts[plan.Right] = true })
}

func TestTruncate(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		rows := []string{"shop 1 A 5 1", "shop 2 B 5 1", "shop 3 C 5 19"}
		s.write(1, rows[0], rows[1], "bank 1 A 5 1")
		s.write(19, rows[2], "bank 3 C 5 19")
		s.through(20, "shop id=2 no_counterpart")
		s.truncate(21, "shop")
		s.writeAs(change.Read, 22, rows...)
		s.through(22, "shop id=2 no_counterpart")
		equal(s.t, "reports after a shard is read again", len(s.Reports), 1)
		s.write(23, "shop 4 D 1 23")
		s.truncate(24, "shop")
		s.through(50, "bank id=3 no_counterpart", "shop truncate/db/test.shop deleted_after_match")
	})
}

func TestQuarantine(t *testing.T) {
	tell(t, withRules(`["set x = 1 / (total - 1)", "dedupe by ref", "set y = 1 / (total - 2)"]`), func(s *story) {
		s.write(1, "shop 1 A five 1", "shop 2 B 1 1", "shop 3 C 2 1", "shop 4 D <null> 1", "bank 1 A 5 1")
		all := []string{"plan shop/id=1 unreadable", "plan shop/id=2 rule_failed", "plan shop/id=3 rule_failed", "plan shop/id=4 unreadable"}
		s.through(2, all...)
		f := s.Open()[0]
		equal(s.t, "the row", string(f.Raw), `{"at":"2026-11-30 12:00:01","ref":"A","total":"five"}`)
		for _, raw := range []string{string(f.Raw), "{", `{"ref": "A"}`} {
			reports := len(s.Reports)
			s.Order(job.Order{Job: Name, Act: job.Replay, Key: f.Key, Raw: []byte(raw)})
			s.expect(all...)
			equal(s.t, "reports", len(s.Reports), reports+1)
		}
		s.Order(
			job.Order{Job: Name, Act: job.Replay, Key: f.Key, Raw: []byte(strings.Replace(string(f.Raw), `"five"`, "5", 1))},
			job.Order{Job: Name, Act: job.Discard, Key: "shop/id=3"},
		)
		s.expect(all[1], all[3])
		s.write(3, "shop 2 B 3 1", "shop 4")
		s.through(20, "shop id=2 no_counterpart")
	})
}

func TestAConditionThatFailsPutsItsRowInQuarantine(t *testing.T) {
	tell(t, strings.Replace(simplePlan, "shop.ref = bank.ref", "cast(shop.ref as integer) = cast(bank.ref as integer)", 1), func(s *story) {
		s.write(1, "shop 1 x7 5 1", "bank 1 07 5 1")
		s.through(2, "plan shop/id=1 rule_failed")
		s.write(3, "shop 1 7 5 1")
		s.through(20)
	})
}

func TestMerges(t *testing.T) {
	tell(t, withRules(`["dedupe by ref, total", "sum total by ref", "drop when total = 0"]`), func(s *story) {
		s.write(1, "bank 1 A 5 1")
		s.write(5, "shop 1 A 2 5", "shop 2 A 3 5", "shop 3 A 3 5", "shop 4 Z 1 5", "shop 5 Z -1 5")
		s.through(11)
		equal(s.t, "frozen", s.figure("frozen"), 3)
		s.write(12, "shop 6 A 2 12") // a duplicate, within the first row's window
		s.through(30)
		equal(s.t, "dropped", s.figure("dropped"), 4)
		s.write(31, "shop 2 A 4 5")
		s.through(31, "shop id=2 changed_after_match")
	})
}

func TestRowsTimedAheadHoldTheGate(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 100", "shop 2 B 5 99999999")
		s.through(50)
		equal(s.t, "checked", s.Checked, at(1)-1)
		s.write(51, "shop 2")
		s.through(110, "shop id=1 no_counterpart")
		equal(s.t, "checked", s.Checked, at(100))
		equal(s.t, "the break's time", s.Open()[0].Time, at(1))
	})
}

func TestKindsOfTime(t *testing.T) {
	const hour = 3600
	for _, c := range []struct {
		head, time string
		due        int
	}{
		{"", "committed", 3 + 10},
		{"timezone: Asia/Shanghai", "at", -8*hour + 20*hour + 10},
		{"timezone: Asia/Shanghai", "cast(at as date)", 28*hour + 10},
		{"cutoff: '23:00'", "cast(at as date)", 35*hour + 10},
	} {
		tell(t, c.head+strings.Replace(simplePlan, "time: at", "time: "+c.time, 1), func(s *story) {
			s.write(3, fmt.Sprint("shop 1 A 5 ", 20*hour))
			s.through(c.due - 1)
			s.through(c.due, "shop id=1 no_counterpart")
		})
	}
}

func TestAGreatManyRowsFallDueAtOnce(t *testing.T) {
	s := &story{t: t, rows: map[string]change.Row{}, schemas: map[string]*change.Schema{}}
	for _, name := range []string{"shop", "bank"} {
		s.schemas[name] = jobtest.Table(name, "id integer key", "ref text", "total text", "at timestamp", "memo text")
	}
	j := jobOf(t, "key: shop.total = bank.total"+simplePlan, "shop", "bank")
	s.Rig = jobtest.New(t, jobtest.Options{Memory: 4 << 20}, []job.Job{j}, s.schemas["shop"], s.schemas["bank"])
	const rows = mostDueAtEnd + 100
	for i := range rows {
		s.write(1, fmt.Sprintf("shop %d R%[1]d 5 1", i))
	}
	s.through(2)
	s.Advance(at(20))
	equal(t, "reports", len(s.Reports), rows)
	equal(t, "checked", s.Checked, at(10))
	for i := range rows {
		s.write(21, fmt.Sprintf("bank %d R%[1]d 5 21", i))
	}
	s.through(21)
	equal(t, "in play", s.figure("provisional", "unmatched"), 0)
}

func TestFaultsInTheFile(t *testing.T) {
	const inputs = "inputs: {shop: {http: {}}, bank: {http: {}}}"
	for _, c := range [][3]string{
		{"window: 10s", "", "window"},
		{"window: 10s", "window: soon", "a length of time"},
		{"remember: 100s", "remember: 1s", "write from 10s"},
		{"    time: at\n", "", "needs to know when"},
		{"time: at", "time: ref", "a timestamp or a date"},
		{"{table: shop}", "shop.csv", "keeps coming"},
		{"shop.ref", "shop.reff", `did you mean "ref"`},
	} {
		w, err := spec.Parse(filepath.Join(os.TempDir(), "plan.yaml"), []byte(inputs+strings.Replace(simplePlan, c[0], c[1], 1)), plan.Args{})
		if err != nil {
			t.Fatal(err)
		}
		if Read(w); w.Err() == nil || !strings.Contains(w.Err().Error(), c[2]) || len(fault.In(w.Err())) != 1 {
			t.Errorf("with %q for %q: %v", c[1], c[0], w.Err())
		}
	}
	table := jobtest.Table("shop", "id integer key", "ref text", "totals text", "at timestamp")
	_, err := jobOf(t, simplePlan, "shop", "shop").Bind(map[string]*change.Schema{"shop": table})
	if err == nil || !strings.Contains(err.Error(), `has no column "total", which shop reads; did you mean "totals"?`) {
		t.Errorf("binding gives %v", err)
	}
}

func TestARowThatLacksAColumnIsNotReplayedAsNull(t *testing.T) {
	tell(t, withRules(`["keep when ref = 'A'"]`), func(s *story) {
		const held = "plan shop/id=1 unreadable"
		narrow := jobtest.Table("shop", "id integer key", "total text", "at timestamp")
		s.changes = append(s.changes, jobtest.Change(narrow, at(1), 1, nil, jobtest.Row("1", "5", "2026-11-30 12:00:01")))
		s.through(2, held)
		equal(s.t, "the row", string(s.Open()[0].Raw), `{"at":"2026-11-30 12:00:01","total":"5"}`)
		s.Order(job.Order{Job: Name, Act: job.Replay, Key: "shop/id=1"})
		s.expect(held)
		s.Order(job.Order{Job: Name, Act: job.Replay, Key: "shop/id=1", Raw: []byte(`{"at":"2026-11-30 12:00:01","total":"5","ref":"A"}`)})
		s.through(20, "shop id=1 no_counterpart")
	})
}
