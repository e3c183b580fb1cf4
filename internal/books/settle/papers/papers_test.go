package papers

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/netting"
)

func TestFileNamesAreSafeAndDistinct(t *testing.T) {
	long := strings.Repeat("京", 60)
	kept := []string{"acme-2", "北京", "a_b"}
	changed := []string{"Bank", "bank", "a/b", "a b", "..", "-rf", "CON", "acme-2.rows", "\u00e9", "e\u0301", long + "a", long + "b"}
	seen, safe := map[string]bool{}, regexp.MustCompile(`^[^-/\\. ][^/\\. ]*~[0-9a-f]{16}$`)
	for i, name := range fileNames(append(kept, changed...)) {
		if i < len(kept) && name != kept[i] || i >= len(kept) && !safe.MatchString(name) || len(name) > 150 || seen[strings.ToLower(name)] {
			t.Errorf("party %d has the file %q", i, name)
		}
		seen[strings.ToLower(name)] = true
	}
}

func TestPaymentsThatMissTheJournalAreRefused(t *testing.T) {
	c := &ledger.Content{
		Totals:   []ledger.Total{{Route: ledger.Route{Kind: ledger.Gross, Currency: "EUR", From: "a", To: "b"}, Current: money.Of(100)}},
		Payments: []netting.Debt{{Pair: netting.Pair{Currency: "EUR", From: "a", To: "b"}, Amount: money.Of(100)}},
	}
	if err := Check(c); err != nil {
		t.Fatal(err)
	}
	if c.Payments[0].Amount = money.Of(101); Check(c) == nil {
		t.Fatal("a cent too much went unseen")
	}
}
