package settle_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/books/upkeep"
)

const (
	plain    = "name: shop\nsources: {plan: orders, side: shop, payer: acquirer, payee: merchant}\n"
	withHold = plain + "holdbacks: {name: reserve, percent: 10, days: 15}\n"
)

func (s *shop) content(of *settle.Settlement) *ledger.Content {
	c, err := ledger.Get(s.Context(), s.ann.Files, of.Digest)
	s.must(err)
	return c
}

// rowID returns the ID of the first row on acme's statement.
func (s *shop) rowID(settlement int64) string {
	lines := strings.Split(s.export(settlement)["statements/acme.rows.csv"], "\n")
	return strings.Split(lines[1], ",")[5]
}

func (s *shop) keepFor(days upkeep.Retention) {
	_, err := upkeep.Set(s.Context(), s.ann, upkeep.Settings{Retention: &days})
	s.must(err)
	_, err = upkeep.Prune(s.Context(), s.ann)
	s.must(err)
}

func TestADraftNeedsASecondPersonAndUnchangedRows(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	first := s.draft(plain, "2026-11-01")
	entries := s.logLength()
	if again := s.draft(plain, "2026-11-01"); again.ID != first.ID || s.logLength() != entries {
		t.Fatal("the same draft was recorded twice")
	}
	s.refused("cannot approve their own", s.approving(bookstest.As(s.ann, "ANN"), first.ID))
	s.refused("no settlement 7", s.approving(s.bob, 7))
	elsewhere := s.bob
	elsewhere.Workspace = "other"
	s.refused("no settlement 1", s.approving(elsewhere, first.ID))

	s.run("2026-11-01", "", "A1 acme 90 EUR")
	s.refused("have changed since", s.approving(s.bob, first.ID))
	second := s.draft(plain, "2026-11-01")
	s.refused("was superseded", s.approving(s.bob, first.ID))
	s.run("2026-11-01", "north", "N1 acme 1 EUR")
	s.refused("have changed since", s.approving(s.bob, second.ID))
	s.wantOwed()

	third := s.draft(plain, "2026-11-01")
	s.run("2026-11-02", "", "B1 acme 5 EUR") // after its period
	_, err := settle.Approve(s.Context(), s.bob, third.ID, "2027-06-03")
	s.must(err)
	entries = s.logLength()
	again, err := settle.Approve(s.Context(), bookstest.As(s.ann, "cy"), third.ID, "")
	if s.must(err); again.DecidedBy != "bob" || again.PayOn != "2027-06-03" || s.logLength() != entries {
		t.Fatalf("approving twice changed it to %+v", again.Record)
	}
	s.refused("cannot change", func() (*settle.Settlement, error) { return settle.Approve(s.Context(), s.bob, third.ID, "2027-06-04") })
	if _, err := settle.Discard(s.Context(), s.ann, third.ID); err == nil {
		t.Fatal("an approved settlement was discarded")
	}
	s.wantOwed("acme EUR 91.00 0.00", "acquirer EUR -91.00 0.00")

	verdict, err := audit.Verify(s.Context(), s.ann, audit.Options{})
	if s.must(err); !verdict.Verified {
		t.Fatalf("the audit finds %+v", verdict.Findings)
	}
}

func TestADraftCanBeDiscardedOrComeToNothing(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	first := s.draft(plain, "2026-11-01")
	for range 2 {
		_, err := settle.Discard(s.Context(), s.ann, first.ID)
		s.must(err)
	}
	s.refused("was discarded", s.approving(s.bob, first.ID))
	second := s.draft(plain, "2026-11-01")
	s.run("2026-11-01", "")
	if none := s.draft(plain, "2026-11-01"); none.State != papers.Nothing {
		t.Fatalf("with no rows the state is %s", none.State)
	}
	s.refused("was superseded", s.approving(s.bob, second.ID))
}

func TestTwoDraftsForTheSameRowsCannotBothBeApproved(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	other := "name: other\nsources: {plan: orders, side: bank, payer: acquirer, payee: acme}\n"
	first, second := s.draft(plain, "2026-11-01"), s.draft(other, "2026-11-01")
	_, err := s.approving(s.bob, first.ID)()
	s.must(err)
	s.refused("could pay for them twice", s.approving(s.bob, second.ID))
}

func TestRacingSettlementsPayOnce(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	s.run("2026-11-02", "", "B1 acme 10 EUR")
	var group sync.WaitGroup
	for i := range 6 {
		group.Go(func() {
			if draft, err := s.prepare(plain, []string{"2026-11-01", "2026-11-02"}[i%2]); err == nil && draft.ID != 0 {
				_, _ = settle.Approve(s.Context(), s.bob, draft.ID, "") // all but one or two lose
			}
		})
	}
	group.Wait()
	s.settle(plain, "2026-11-02")
	s.wantOwed("acme EUR 110.00 0.00", "acquirer EUR -110.00 0.00")
}

func TestPapersNeverChangeAndADraftHasNothingForABank(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR", "A2 globex 7 JPY")
	for name, text := range s.export(s.draft(withHold, "2026-11-01").ID) {
		if strings.HasPrefix(name, "pa") || !strings.HasSuffix(name, ".xlsx") && !strings.Contains(text, "draft") || strings.Contains(text, `"end_to_end_id"`) {
			t.Errorf("a draft has %s:\n%s", name, text)
		}
	}
	id := s.settle(withHold, "2026-11-01").ID
	first := s.export(id)
	s.run("2026-11-01", "", "A1 acme 5 EUR")
	s.settle(plain, "2026-11-01")
	s.options.Memory = 1
	if later := s.export(id); !maps.Equal(first, later) || first["pain.001/acquirer.xml"] == "" {
		t.Fatal("the papers changed, or lack their instructions")
	}
	s.options.Pain = papers.Pain03
	if older := s.export(id)["pain.001/acquirer.xml"]; !strings.Contains(older, "<BIC>") || !strings.Contains(older, "<ReqdExctnDt>2027-06-01<") || !strings.Contains(older, "pain.001.001.03") {
		t.Fatalf("the older message is\n%s", older)
	}
}

func TestPapersReplaceNothingForeign(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	s.export(s.draft(plain, "2026-11-01").ID)
	s.write("papers/statements/notes.txt", "mine")
	for _, out := range []string{"papers", "result", "shop.csv"} {
		if _, err := papers.NewFolder(filepath.Join(s.dir, out)); err == nil || !strings.Contains(err.Error(), "will not be replaced") {
			t.Errorf("%s gives %v", out, err)
		}
	}
	folder, err := papers.NewFolder(filepath.Join(s.dir, "late"))
	s.must(err)
	s.write("late", "came meanwhile")
	if _, err := settle.Export(s.Context(), s.ann, 1, folder, s.options); err == nil {
		t.Error("a file was replaced")
	}
	folder.Close()
	left, _ := filepath.Glob(filepath.Join(s.dir, ".tieout*"))
	if text, _ := os.ReadFile(filepath.Join(s.dir, "late")); string(text) != "came meanwhile" || left != nil {
		t.Errorf("the file holds %q, and %v is left", text, left)
	}
}

func TestUnchangedDatesAreNotRead(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	s.settle(plain, "2026-11-01")
	s.run("2026-11-02", "", "B1 acme 10 EUR")
	if steps := s.content(s.draft("# A comment, and other netting.\n"+plain+"netting: none\n", "2026-11-02")).Steps; len(steps) != 1 {
		t.Fatalf("%d dates were worked out", len(steps))
	}
}

func TestAMatchThatMovesIsPaidOnce(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "shop: A1 acme 100 EUR")
	s.run("2026-11-02", "", "bank: A1 acme 100 EUR")
	s.run("2026-11-03", "")
	s.settle(plain, "2026-11-02")
	s.run("2026-11-02", "")
	s.run("2026-11-03", "", "bank: A1 acme 100 EUR")
	if later := s.settle(plain, "2026-11-03"); later.ID != 0 {
		t.Fatalf("a later match gave\n%s", describe(later))
	}
	s.run("2026-11-03", "")
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	if earlier := s.settle(plain, "2026-11-03"); earlier.ID != 0 {
		t.Fatalf("an earlier match gave\n%s", describe(earlier))
	}
	s.wantOwed("acme EUR 100.00 0.00", "acquirer EUR -100.00 0.00")
}

func TestDecisionsAndCorrectionsAreSettled(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR", "A2 acme 20 EUR", "shop: A3 acme 3 EUR", "bank: X3 acme 3 EUR")
	first := s.settle(plain, "2026-11-01")

	all := breaks.Selection{All: true}
	_, err := breaks.Match(s.Context(), s.ann, all, "mistyped")
	s.must(err)
	_, err = breaks.Approve(s.Context(), s.bob, all, "")
	s.must(err)
	_, err = breaks.Unmatch(s.Context(), s.ann, breaks.Selection{IDs: []string{s.rowID(first.ID)}}, "wrong")
	s.must(err)
	if got := s.settle(plain, "2026-11-01").Warnings; len(got) != 1 || !strings.Contains(got[0], "came to: request 1;") {
		t.Fatalf("the warnings are %q", got)
	}
	s.wantOwed("acme EUR 23.00 0.00", "acquirer EUR -23.00 0.00")

	_, err = period.Close(s.Context(), s.ann, period.Options{Through: "2026-11-01"})
	s.must(err)
	s.run("2026-11-01", "", "A1 acme 100 EUR", "A2 acme 25 EUR", "shop: A3 acme 3 EUR", "bank: X3 acme 3 EUR")
	if next := s.settle(plain, "2026-11-02"); next.Rows != (ledger.Counts{Adjusted: 2}) {
		t.Fatalf("the correction gave %+v", next.Rows)
	}
	s.wantOwed("acme EUR 28.00 0.00", "acquirer EUR -28.00 0.00")

	// A row that one correction took away and another brings back is an adjustment too.
	s.run("2026-11-02", "")
	_, err = period.Close(s.Context(), s.ann, period.Options{Through: "2026-11-02"})
	s.must(err)
	s.run("2026-11-01", "", "A1 acme 100 EUR", "A2 acme 20 EUR", "shop: A3 acme 3 EUR", "bank: X3 acme 3 EUR")
	next := s.draft(plain, "2026-11-03")
	if next.Rows != (ledger.Counts{Adjusted: 2}) {
		t.Fatalf("the second correction gave %+v", next.Rows)
	}
	s.refused("is in the past", func() (*settle.Settlement, error) { return settle.Approve(s.Context(), s.bob, next.ID, "2020-01-01") })
}

func TestDatesPastRetention(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR", "shop: A2 acme 20 EUR")
	s.settle(withHold, "2026-11-01")
	s.run("2026-11-10", "", "bank: A2 acme 20 EUR")
	s.settle(withHold, "2026-11-10")
	s.keepFor(3)
	s.wantOwed("acme EUR 108.00 12.00", "acquirer EUR -108.00 0.00")

	// Only the row that was a break can be priced anew, or taken back.
	withFee := withHold + "fees: {name: f, to: acquirer, percent: 50}\n"
	if next := s.settle(withFee, "2026-11-10"); len(next.Warnings) != 1 || !strings.Contains(next.Warnings[0], "keep their old prices") {
		t.Fatalf("the warnings are %q", next.Warnings)
	}
	s.wantOwed("acme EUR 99.00 11.00", "acquirer EUR -99.00 0.00")
	s.run("2026-11-10", "")
	s.settle(withFee, "2026-11-16")
	s.wantOwed("acme EUR 100.00 0.00", "acquirer EUR -100.00 0.00")

	other := "name: other\nalongside: shop\nsources: {plan: orders, side: shop, payer: acquirer, payee: house%s}\n"
	s.refused("was never settled", s.preparing(strings.Replace(other, "%s", "", 1), "2026-11-16"))
	s.draft(strings.Replace(other, "%s", ", from: 2026-11-02", 1), "2026-11-16")
}

func TestPruningWaitsForTheSettlement(t *testing.T) {
	s := newShop(t)
	wantKept := func(want int64) {
		t.Helper()
		p, err := upkeep.Prune(t.Context(), s.ann)
		if s.must(err); p.Waiting != want {
			t.Fatalf("%d dates wait, want %d", p.Waiting, want)
		}
	}
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	s.draft(plain, "2026-11-01")
	s.run("2026-11-02", "", "B1 acme 20 EUR")
	s.run("2026-11-10", "")
	s.keepFor(3)
	wantKept(2) // for the draft

	s.keepFor(30)
	s.settle(plain, "2026-11-01")
	s.run("2026-11-01", "", "A1 acme 90 EUR")
	s.keepFor(3)
	wantKept(2) // for the restatement
	s.settle(plain, "2026-11-01")
	wantKept(1) // for the date that was never settled
	s.settle(plain, "2026-11-10")
	wantKept(0)
	s.wantOwed("acme EUR 110.00 0.00", "acquirer EUR -110.00 0.00")
	s.refused("past retention", s.preparing(strings.Replace(plain, "name: shop", "name: other\nalongside: shop", 1), "2026-11-10"))
}

func TestAChangedAccountIsNamed(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR")
	s.settle(plain, "2026-11-01")
	s.run("2026-11-02", "", "B1 acme 10 EUR")
	next := s.draft(plain+"parties: {acquirer: , acme: {iban: NL91ABNA0417164300}}", "2026-11-02")
	if got := strings.Join(next.Warnings, "\n"); !strings.Contains(got, `account of "acme" (EUR) has changed`) || !strings.Contains(got, `"acquirer" (EUR) must pay but has no account`) {
		t.Fatalf("the warnings are %s", got)
	}
}

func TestAChangedAccountIsNamedAfterAPause(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 100 EUR", "A2 initech 5 EUR", "A3 north 5 EUR")
	s.settle(plain, "2026-11-01")
	s.run("2026-11-02", "", "B1 globex 10 EUR")
	s.settle(plain, "2026-11-02")
	s.run("2026-11-03", "", "C1 acme 10 EUR", "C2 initech 5 USD", "C3 north 5 USD")
	moved := strings.NewReplacer("1004", "6666", "1006", "7777").Replace(accounts())
	want := `the account of "acme" (EUR) has changed: it was paid into 1004 at TESTDEFF, and is now paid into 6666 at TESTDEFF
the account of "initech" (USD) has changed: it was paid into 1006 at TESTDEFF, and is now paid into 7777 at TESTDEFF`
	if got := strings.Join(s.settle(plain+moved, "2026-11-03").Warnings, "\n"); got != want {
		t.Fatalf("the warnings are %s", got)
	}
	s.run("2026-11-04", "", "D1 acme 10 EUR")
	if got := s.draft(plain+moved, "2026-11-04").Warnings; got != nil {
		t.Fatalf("an approved change is named again: %s", got)
	}
}

func TestACorrectionAfterThePeriodIsNamed(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 200 EUR")
	s.settle(plain, "2026-11-01")
	_, err := period.Close(t.Context(), s.ann, period.Options{Through: "2026-11-01"})
	s.must(err)
	s.run("2026-11-01", "", "A1 acme 210 EUR")
	s.run("2026-11-02", "")
	if got := s.draft(plain, "2026-11-01").Warnings; len(got) != 1 || !strings.Contains(got[0], "orders on 2026-11-01 (booked on 2026-11-02)") {
		t.Fatalf("the warnings are %q", got)
	}
	if next := s.draft(plain, "2026-11-02"); next.Warnings != nil || len(next.Payments) != 1 || next.Payments[0].Amount != "10.00" {
		t.Fatalf("got %s", describe(next))
	}
}

func TestAPaymentTooLargeForSEPA(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 999999999.99 EUR", "A2 globex 1000000000 EUR")
	const parties = "parties: {acquirer: {iban: DE89370400440532013000}, acme: {iban: NL91ABNA0417164300}, globex: {iban: NL91ABNA0417164300}}"
	batches := strings.Split(s.export(s.settle(plain+parties, "2026-11-01").ID)["pain.001/acquirer.xml"], "<PmtInf>")[1:]
	if len(batches) != 2 || !strings.Contains(batches[0], "SEPA") || strings.Contains(batches[1], "SEPA") {
		t.Fatalf("the batches are %s", batches)
	}
}

func TestACurrencyThatBanksDoNotKnowIsNamed(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 1 RMB", "A2 acme 1 CNY", "A3 acme 1 VES")
	if got := s.draft(plain, "2026-11-01").Warnings; len(got) != 1 || !strings.Contains(got[0], "may refuse RMB, which") {
		t.Fatalf("the warnings are %q", got)
	}
}

func TestAFileOfPartiesWithATitle(t *testing.T) {
	s := newShop(t)
	s.run("2026-11-01", "", "A1 acme 1 EUR")
	s.write("parties.csv", "Merchants in November\n\nParty,IBAN\nacme,NL91ABNA0417164300\n")
	if got := s.draft(plain+"parties_from: parties.csv\nparties: {acquirer: }", "2026-11-01").Payments[0].ToAccount.IBAN; got != "NL91ABNA0417164300" {
		t.Fatalf("acme is paid into %q", got)
	}
}
