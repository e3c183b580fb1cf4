package invariant

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

const transferRule = `
invariants:
  transfer:
    of:
      transfer: {changes: transfers, where: op = 'insert', by: id}
      payer: {changes: accounts, where: after.balance < before.balance, by: last_transfer}
      payee: {changes: accounts, where: after.balance > before.balance, by: last_transfer}
    within: 5s
    check:
      - payer.id = transfer.payer and payer.before.balance - payer.after.balance = transfer.amount
      - payee.id = transfer.payee and payee.after.balance - payee.before.balance = transfer.amount
`

const poolRule = `
invariants:
  pool:
    of:
      pool: {rows: pools, by: id}
      prize: {rows: prizes, where: status = 'paid', by: pool}
    check: sum(prize.amount) <= pool.size
`

func TestATransferWaitsForBothItsSides(t *testing.T) {
	everyWay(t, transferRule, func(w *world) {
		w.snapshot(1, accounts, "1 100.00 null")
		w.snapshot(1, accounts, "2 100.00 null")
		w.put(2, transfers, "7 1 2 30.00")
		w.put(2, accounts, "1 70.00 7")
		w.put(3, accounts, "1 60.00 8")
		w.put(4, transfers, "8 1 2 10.00")
		w.expect(6)
		if w.Checked != 2*second-1 || brief(w.Why) != "the invariant transfer does not yet hold for id=7, which is next judged at 7s" {
			w.t.Fatalf("checked through %d, because %s", w.Checked, w.Why)
		}
		w.put(7, accounts, "2 130.00 7")
		w.expect(7)
		w.expect(8, "+id=8 since 3s: payee.id = transfer.payee and payee.after.balance - payee.before.balance = transfer.amount is null, "+
			"with payee.id = null and transfer.payee = 2 and payee.after.balance = null and payee.before.balance = null and transfer.amount = 10.00; payee has no changes")
		if w.Checked != 8*second {
			w.t.Fatalf("checked through %d, because %s", w.Checked, w.Why)
		}
		w.put(20, accounts, "2 140.00 8")
		w.expect(20, "-id=8 since 3s")
		w.expect(25)
		w.keepsNothing()
	})
}

func TestBalanceChangesThatNoTransferAccountsFor(t *testing.T) {
	everyWay(t, transferRule+"retention: 1m\n", func(w *world) {
		w.hide(accounts, "1 100.00 null")
		w.hide(accounts, "2 100.00 null")
		w.put(1, accounts, "1 200.00 null")
		w.put(2, transfers, "7 1 2 30.00")
		w.put(2, accounts, "1 170.00 7")
		w.put(2, accounts, "2 130.00 7")
		w.put(3, accounts, "2 160.00 7")
		w.expect(8,
			"+id=7 since 3s: payee.id = transfer.payee and payee.after.balance - payee.before.balance = transfer.amount cannot be worked out (payee.id is of one member, and payee has 2 changes), "+
				"with payee.id = null and transfer.payee = 2 and payee.after.balance = null and payee.before.balance = null and transfer.amount = 30.00",
			"+payee: accounts id=1 update db:1s:1: last_transfer is null, so this member of payee belongs to no group; if that is as it should be, give the set a where: that leaves it out")
		w.expect(70) // they stay for a person, and their state goes
		w.keepsNothing()
	})
}

func TestAPoolIsJudgedBetweenTransactions(t *testing.T) {
	everyWay(t, poolRule, func(w *world) {
		w.put(1, pools, "1 100.00")
		w.put(2, prizes, "1 1 60.00 paid")
		w.put(3, prizes, "2 1 60.00 paid")
		w.put(3, prizes, "1 1 60.00 returned")
		w.put(4, prizes, "3 1 40.01 paid")
		w.remove(5, prizes, "3")
		w.snapshot(6, prizes, "2 1 60.00 paid")
		w.expect(6, "+id=1 since 4s: sum(prize.amount) <= pool.size is false, with sum(prize.amount) = 100.01 and pool.size = 100.00", "-id=1 since 4s")
		w.put(7, prizes, "4 1 null paid")
		w.put(7, prizes, "5 2 1.00 paid")
		w.expect(7,
			"+id=1 since 7s: sum(prize.amount) <= pool.size is null, with sum(prize.amount) = null and pool.size = 100.00",
			"+id=2 since 7s: sum(prize.amount) <= pool.size is null, with sum(prize.amount) = 1.00 and pool.size = null; pool has no rows")
		w.truncate(8, prizes)
		w.truncate(8, pools)
		w.expect(8, "-id=1 since 7s", "-id=2 since 7s")
		w.keepsNothing()
	})
}

func TestAViolationThatWorsensIsRevised(t *testing.T) {
	everyWay(t, poolRule, func(w *world) {
		over := func(total string) string {
			return "+id=1 since 2s: sum(prize.amount) <= pool.size is false, with sum(prize.amount) = " + total + " and pool.size = 1.00"
		}
		w.put(1, pools, "1 1.00")
		for at := range int64(3) {
			w.put(2+at, prizes, fmt.Sprint(at, " 1 2.00 paid"))
		}
		if w.expect(6, over("2.00")); w.Checked != 3*second-1 {
			w.t.Fatalf("checked through %d", w.Checked)
		}
		w.put(20, prizes, "9 1 0.00 paid")
		w.expect(30, over("6.00"))
	})
}

func TestAViolationThatStays(t *testing.T) {
	everyWay(t, poolRule+"    stays: true\n", func(w *world) {
		w.put(1, pools, "1 1.00")
		w.put(2, prizes, "1 1 2.00 paid")
		w.remove(3, prizes, "1")
		w.expect(3, "+id=1 since 2s: sum(prize.amount) <= pool.size is false, with sum(prize.amount) = 2.00 and pool.size = 1.00")
	})
}

func TestASnapshotRaisesNoFalseAlarm(t *testing.T) {
	everyWay(t, poolRule, func(w *world) {
		w.hide(pools, "2 50.00")
		for pool := range int64(3) {
			w.snapshot(1+pool, prizes, fmt.Sprint(pool, " ", pool+1, " 10.00 paid"))
		}
		w.put(4, prizes, "9 1 10.00 paid")
		w.put(5, pools, "2 60.00") // the first that is heard of it
		w.snapshot(6, pools, "1 20.00")
		w.snapshot(6, pools, "3 9.00")
		w.expect(7, "+id=3 since 6s: sum(prize.amount) <= pool.size is false, with sum(prize.amount) = 10.00 and pool.size = 9.00")

		// A source is read again from nothing.
		w.truncate(8, pools)
		w.truncate(8, prizes)
		w.snapshot(9, prizes, "0 1 10.00 paid")
		w.snapshot(9, prizes, "2 3 10.00 paid")
		w.snapshot(10, pools, "1 20.00")
		w.snapshot(10, pools, "3 9.00")
		w.expect(11)
	})
}

func TestFiveDifferentCardsEachUsedOnce(t *testing.T) {
	everyWay(t, `
invariants:
  five:
    of:
      combined: {rows: combined, by: id}
      card: {rows: uses, by: combined}
    within: 2s
    check: [count(combined) = 1, count(card) = 5, count(distinct card.kind) = 5]
  once: {rows: uses, by: card, check: count(*) = 1}
`, func(w *world) {
		w.put(1, combined, "1")
		w.put(1, combined, "2")
		for i, kind := range strings.Fields("a b c d e a b c d d") {
			w.put(2+int64(i%2), uses, fmt.Sprint(i, " ", 1+i/5, " ", max(i, 1), " ", kind))
		}
		w.through(3)
		var e struct{ Sets []setEvidence }
		for _, f := range w.Reports {
			if f.Subject == "five" && (json.Unmarshal(f.Evidence, &e) != nil || len(e.Sets[1].Changes) != 5 || *f.Fields[0].Value != "2" ||
				!bytes.Contains(e.Sets[1].Changes[4], []byte(`"id":"db:3000000:12"`)) || !bytes.Contains(f.Evidence, []byte(`"count(distinct card.kind)":"4"`))) {
				w.t.Fatalf("the evidence is %s", f.Evidence)
			}
		}
		w.expect(4, "+card=1 since 3s: count(*) = 1 is false, with count(*) = 2", "+id=2 since 1s: count(distinct card.kind) = 5 is false, with count(distinct card.kind) = 4")
		w.remove(5, uses, "5")
		w.expect(5, "+id=2 since 1s: count(card) = 5 is false, with count(card) = 4; count(distinct card.kind) = 5 is false, with count(distinct card.kind) = 3")
	})
}

func TestRulesOfOneChangeOrRow(t *testing.T) {
	everyWay(t, `
invariants:
  forward:
    description: A paid prize stays paid.
    changes: prizes
    where: before.status = 'paid'
    check: after.status = 'paid'
  append-only: {changes: uses, check: op = 'insert'}
  prompt: {rows: prizes, check: status <> 'due' or amount > :most, within: 3s}
`, func(w *world) {
		w.snapshot(1, uses, "1 1 1 a")
		w.put(1, prizes, "1 1 5.00 due")
		w.put(1, prizes, "2 1 5.00 due")
		w.put(2, prizes, "1 1 5.00 paid")
		w.put(3, prizes, "1 1 5.00 void")
		w.remove(4, uses, "1")
		w.truncate(5, uses)
		w.expect(5,
			"+prizes id=1 update db:3s:5: A paid prize stays paid: after.status = 'paid' is false, with after.status = 'void'",
			"+prizes id=2 since 1s: status <> 'due' or amount > :most is false, with status = 'due' and amount = 5.00",
			"+uses id=1 delete db:4s:6: op = 'insert' is false, with op = 'delete'",
			"+uses truncate db:5s:7: op = 'insert' is false, with op = 'truncate'")
		w.put(6, prizes, "2 1 5.00 paid")
		w.expect(6, "-prizes id=2 since 1s")
		w.keepsNothing()
	})
}

func TestChangesOfOneTransactionAndRowsBesideThem(t *testing.T) {
	everyWay(t, `
invariants:
  balanced:
    changes: accounts
    by: change.transaction
    check: sum(coalesce(after.balance, 0) - coalesce(before.balance, 0)) = 0
  capped:
    of:
      prize: {changes: prizes, by: pool}
      pool: {rows: pools, by: id}
    check: prize.amount * 10 <= pool.size
    stays: true
`, func(w *world) {
		w.put(1, accounts, "1 -5.00 null")
		w.put(1, accounts, "2 5.00 null")
		w.remove(2, accounts, "2")
		w.put(1, pools, "1 100.00")
		w.put(2, prizes, "1 1 10.00 paid")
		w.put(3, pools, "1 50.00")
		w.put(4, prizes, "2 1 6.00 paid")
		w.expect(5,
			"+pool=1 since 4s: prize.amount * 10 <= pool.size is false, with prize.amount = 6.00 and pool.size = 50.00",
			"+transaction=db:2000000 since 2s: sum(coalesce(after.balance, 0) - coalesce(before.balance, 0)) = 0 is false, with sum(coalesce(after.balance, 0) - coalesce(before.balance, 0)) = -5.00")
	})
}

func TestATotalComesBackFromTooManyDigits(t *testing.T) {
	everyWay(t, "invariants: {total: {rows: pools, check: sum(size) >= 0}}", func(w *world) {
		for id := range 4 {
			w.put(1, pools, fmt.Sprint(id, " ", strings.Repeat("9", 36), ".00"))
		}
		w.expect(1, "+all since 1s: sum(size) >= 0 is null, with sum(size) = null")
		for id := range 3 {
			w.remove(2, pools, fmt.Sprint(id))
		}
		w.expect(2, "-all since 1s")
	})
}

func TestQuarantine(t *testing.T) {
	everyWay(t, poolRule, func(w *world) {
		order := func(act job.Act, key, raw string) {
			w.Order(job.Order{Job: "invariant/pool", Act: act, Subject: "invariant/pool", Key: key, Raw: []byte(raw)})
		}
		bad := func(id string) string {
			return "+prizes id=" + id + `: amount is "NaN", which cannot be read as decimal(2): not a value of this type`
		}
		w.put(1, pools, "1 10.00")
		w.put(2, prizes, "0 1 NaN void")
		for id := range 3 {
			w.put(2, prizes, fmt.Sprint(id+1, " 1 NaN paid"))
		}
		w.put(2, prizes, "4 one 1.00 paid")
		w.through(2)
		held := w.Open()
		if f := held[0]; f.Kind != job.Quarantined || f.Subject != "invariant/pool" || f.Time != 2*second || !json.Valid(held[3].Evidence) {
			w.t.Fatalf("in quarantine: %+v", held)
		}
		w.expect(2, bad("1"), bad("2"), bad("3"), `+prizes id=4: pool is "one", which cannot be read as integer: not a value of this type`)

		order(job.Replay, "prizes id=1", string(held[0].Raw))
		order(job.Replay, "prizes id=2", string(held[0].Raw))
		order(job.Discard, "prizes id=4", "")
		w.put(3, prizes, "3 1 4.00 paid")
		w.expect(3, bad("1"), `+prizes id=2: the correction is of the change "db:2s:3", and db:2s:4 is in quarantine`, "-prizes id=3", "-prizes id=4")

		order(job.Replay, "prizes id=1", strings.Replace(string(held[0].Raw), "NaN", "7.00", 1))
		w.expect(4, "+id=1 since 3s: sum(prize.amount) <= pool.size is false, with sum(prize.amount) = 11.00 and pool.size = 10.00", "-prizes id=1")
	})
}

func TestAShardThatLacksAColumnIsNotPassedOver(t *testing.T) {
	w := newWorld(t, jobtest.Options{}, poolRule)
	w.put(1, jobtest.Table("prizes", "id integer key", "amount decimal(2)", "pool integer"), "1 5.00 1")
	w.through(1)
	held := w.Open()[0]
	w.expect(1, `+prizes id=1: prizes had no column "status" when this was written; replay it with a value for that column, or discard it`)
	replay := job.Order{Job: "invariant/pool", Act: job.Replay, Key: held.Key, Raw: held.Raw}
	w.Order(replay)
	w.expect(2, `+prizes id=1: what was replayed has no column "status"; give it a value, which may be null, or discard it`)
	replay.Raw = []byte(strings.Replace(string(held.Raw), `"amount"`, `"Status":"void","amount"`, 1))
	w.Order(replay)
	w.expect(3, "-prizes id=1")
}

func TestEvidenceIsBounded(t *testing.T) {
	w := newWorld(t, jobtest.Options{}, "invariants: {few: {rows: prizes, check: count(*) < 100}}")
	for id := range 100 {
		w.put(1, prizes, fmt.Sprint(id, " 1 1.00 ", strings.Repeat("长", 10_000)))
	}
	w.through(1)
	if found := w.Open(); len(found) != 1 || len(found[0].Evidence) > 4_000 || !bytes.Contains(found[0].Evidence, []byte(`"after":{"id":99,`)) {
		t.Fatalf("found %.5000s", found[0].Evidence)
	}
}

func TestLookupsAreReadAndBelongToTheDigest(t *testing.T) {
	dir := t.TempDir()
	digests := map[string]bool{}
	for _, most := range []string{"9.00", "4.00"} {
		if err := os.WriteFile(filepath.Join(dir, "caps.csv"), []byte("status,most\npaid,"+most+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		jobs, err := readFile(filepath.Join(dir, "draw.yaml"), `
lookups: {caps: {from: caps.csv, fields: {status: text, most: decimal(2)}, key: status}}
invariants:
  capped:
    rows: prizes
    check: amount <= lookup('caps', 'most', status)
`)
		if err != nil {
			t.Fatal(err)
		}
		r := jobtest.New(t, jobtest.Options{}, jobs, schemas...)
		r.Advance(1, jobtest.Change(prizes, 1, 1, nil, rowOf("1 1 5.00 paid")), jobtest.Change(prizes, 1, 2, nil, rowOf("2 1 5.00 lost")))
		digests[r.Jobs[0].Digest] = true
		if found := r.Open(); len(found) != len(digests) || found[len(found)-1].Kind != job.Quarantined || !r.Jobs[0].NeedsAllRows {
			t.Fatalf("with at most %s: %+v", most, found)
		}
	}
}

// overOutput has an invariant take pools for a table that another job makes.
func overOutput(t *testing.T, keys string) *world {
	w := newWorld(t, jobtest.Options{}, "invariants: {pool: {rows: pools, "+keys+"}}")
	w.Members[0].Tasks[0].(*task).sifters[0].derived = true
	return w
}

// part gives a row of pools in a round that is not whole.
func (w *world) part(through, at int64, values string) {
	w.Members[0].Changes, w.waiting = []*change.Change{w.put(at, pools, values)}, nil
	if err := errors.Join(w.Run(w.t.Context(), job.Round{Through: through * second}, at*second), w.Members[0].Store.Commit()); err != nil {
		w.t.Fatal(err)
	}
}

func TestAnOutputThatComesInPartsDoesNotStartWithinAgain(t *testing.T) {
	for check, key := range map[string]string{"sum(size) >= 10": "all", "size >= 10": "pools id=1"} {
		w := overOutput(t, "within: 8s, check: "+check)
		w.put(1, pools, "1 1.00")
		w.expect(1)
		w.part(1, 3, "1 20.00")
		w.put(5, pools, "1 2.00")
		if w.expect(5); w.Checked >= second {
			t.Errorf("%s: it is checked through %d, while the group is failing", check, w.Checked)
		}
		w.part(5, 7, "1 3.00")
		w.put(9, pools, "1 4.00")
		w.expect(9, "+"+key+" since 1s: "+check+" is false, with "+strings.Fields(check)[0]+" = 4.00")
	}
}

func TestAnOutputIsJudgedThoughItIsStampedPastTheSafePoint(t *testing.T) {
	w := overOutput(t, "check: sum(size) >= 10")
	w.part(0, 1, "1 4.00")
	w.put(2, pools, "1 5.00")
	w.expect(1, "+all since 2s: sum(size) >= 10 is false, with sum(size) = 5.00")
	w.part(1, 3, "1 6.00")
	w.put(4, pools, "1 12.00")
	w.expect(3, "-all since 2s")
}

func TestATableThatAJobMakesIsNotJudgedHalfGiven(t *testing.T) {
	w := overOutput(t, "check: sum(size) >= 10")
	w.part(0, 1, "1 4.00")
	w.put(5, pools, "1 12.00")
	w.expect(5)
	w.put(6, pools, "1 9.00")
	w.put(7, pools, "1 10.00")
	w.expect(7, "+all since 6s: sum(size) >= 10 is false, with sum(size) = 9.00", "-all since 6s")
}

func TestOnlyWhatTheRowsStillShowIsFoundAgain(t *testing.T) {
	for text, want := range map[string]bool{poolRule: true, poolRule + "    stays: true\n": false, transferRule: false} {
		if got := newWorld(t, jobtest.Options{}, text).Jobs[0].FindsAgain; got != want {
			t.Errorf("it is %v for %s", got, text)
		}
	}
}
