//go:build integration

package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/integration/browser"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/server/homes"
	"github.com/tieout/tieout/internal/server/routes/runs"
	"github.com/tieout/tieout/internal/server/servertest"
)

const shopTerms = `name: stores
sources: [{plan: shop-vs-bank, side: shop, payer: bank, payee: shop, currency: EUR}]
fees: [{name: collection, to: bank, percent: 1.5}]
parties: {bank: {iban: DE89370400440532013000}, shop: {iban: NL91ABNA0417164300}}
`

// withShop puts the example of a shop and its bank in the home, with terms, and returns their folder.
func withShop(t *testing.T, s *servertest.Server) string {
	home, err := homes.Of(t.Context(), s.Session, task.Production)
	bookstest.Must(t, err)
	dir := filepath.Join(home.Dir, "reconciliations", "shop")
	bookstest.Must(t, os.CopyFS(dir, os.DirFS("../../examples/shop-vs-bank")))
	bookstest.Must(t, os.WriteFile(filepath.Join(dir, "terms.yaml"), []byte(shopTerms), 0o600))
	return dir
}

func becomeInBrowser(b *browser.Tab, s *servertest.Server, who string) {
	cookie := s.Cookie(who)
	b.SetCookie(cookie.Name, cookie.Value)
}

func TestATrialIsExplainedRecordedAndSettled(t *testing.T) {
	s := servertest.Start(t)
	withShop(t, s)
	b := signedIn(t, s, servertest.Operator)
	servertest.Call(s, servertest.Operator, runs.Try, nil, runs.Request{Path: "reconciliations/shop/plan.yaml", Date: "2026-11-30"})
	b.Go("/w/default/runs/1")
	b.Sees("The bridge")
	b.Press("Find a record")
	b.Sees("The story of any record")
	b.Type("[name=line]", "2\r")
	b.Sees("set total = price * qty")
	b.Press("Inputs and files")
	b.Sees("What was written")
	b.Press("Verify")
	b.Sees("The result is verified")

	b.Press("Run again")
	b.Press("Record in the books")
	b.Sees("2026-11-30 was recorded.")
	b.Go("/w/default/run?plan=shop-vs-bank&date=2026-11-30&tab=compare&with=1")
	b.Sees("Every record has the same outcome in both.")

	b.Go("/w/default/settlements")
	b.Press("Prepare a settlement")
	b.Press("Check the terms")
	b.Sees("The terms stores are sound")
	b.Type("[name=through]", "2026-11")
	b.Press("Prepare")
	b.Sees("someone else must approve it")

	becomeInBrowser(b, s, servertest.Approver)
	b.Go("/w/default/settlements/1?tab=papers")
	b.Press("Approve")
	b.Press("Approve")
	b.Sees("Approved by approver")
	b.Sees("pain.001.001.09")
}
