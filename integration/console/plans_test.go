//go:build integration

package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tieout/tieout/integration/browser"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server/routes/files"
	"github.com/tieout/tieout/internal/server/routes/plans"
	"github.com/tieout/tieout/internal/server/routes/runs"
	"github.com/tieout/tieout/internal/server/servertest"
)

// planFiles puts two files in a page's two zones. It takes their names and texts in turn.
func planFiles(t *testing.T, b *browser.Tab, pairs ...string) {
	b.Until(`document.querySelector("form[data-ready]")`)
	for i := range 2 {
		path := filepath.Join(t.TempDir(), pairs[2*i])
		bookstest.Must(t, os.WriteFile(path, []byte(pairs[2*i+1]), 0o600))
		b.Do(chromedp.SetUploadFiles(chromedp.CSS(fmt.Sprintf(".file-zone:nth-child(%d) input", i+1)), []string{path}))
		b.Sees(pairs[2*i])
	}
}

// planFill gives the last control in view that fits a selector a value, once the forms are at rest.
func planFill(b *browser.Tab, selector, value string) {
	b.Until(fmt.Sprintf(`!document.querySelector("[aria-busy]") && ((c) => c && (c.focus(), c.value = %q, ["input", "change"].every((e) => c.dispatchEvent(new Event(e, {bubbles: true})))))
		([...document.querySelectorAll(%q)].findLast((c) => c.checkVisibility()))`, value, selector))
}

func planRecorded(t *testing.T, s *servertest.Server, b *browser.Tab, id int) {
	b.Press("Run and record")
	b.Until(fmt.Sprintf(`location.pathname.endsWith("/runs/%d")`, id))
	b.Until(fmt.Sprintf(`((r) => (r.open("GET", %q, false), r.send(), /"state":"(done|failed)"/.test(r.response)))(new XMLHttpRequest())`, runs.Get.URL("default", &runs.RunInput{ID: int64(id)})))
	if run := servertest.Call(s, servertest.Operator, runs.Get, &runs.RunInput{ID: int64(id)}, nil); run.Faults != nil {
		t.Fatal(run.Faults)
	}
}

func TestANewReconciliationNeedsNoYAML(t *testing.T) {
	s := servertest.Start(t)
	b := signedIn(t, s, servertest.Administrator)
	b.Go("/w/default/reconciliations")
	b.Shot("plans-none")
	b.Press("New reconciliation")
	const orders, bank = "Order no,Store,Sold on,Total\n", "Reference,Payer,Booked,Amount\n"
	planFiles(t, b, "orders_2026-11-02.csv", orders+"SO-1,north,2026-11-02,10.00\nSO-2,north,2026-11-02,20.00\nSO-3,south,2026-11-02,30.00\nSO-4,south,2026-11-02,40.00\nSO-5,TEST,2026-11-02,1.00\n",
		"bank (1).csv", bank+"SO-1,M\xfcller,02/11/2026,10.00\nSO-2,Lee,02/11/2026,20.00\nSO-3,Ng,02/11/2026,29.90\n")
	for _, answer := range [][2]string{{"Which of these reads correctly?", "windows-1252"}, {"What does that mean?", "dmy"}} {
		b.Press("Propose a plan")
		b.Sees(answer[0])
		b.Shot("plans-asks-" + answer[1])
		b.Do(chromedp.Click(chromedp.CSS("input[value=" + answer[1] + "]")))
	}
	b.Press("Propose a plan")
	b.Sees("2 of 5 matched")
	planFill(b, `[aria-label="Name of the field total"]`, "Order total")

	b.Press("Cleaning")
	b.Press("Add a rule")
	b.Press("Leave out rows")
	planFill(b, `[name="test.a"]`, "store")
	b.Until(`!document.querySelector("[aria-busy]")`)
	b.Type(`[name="test.value"]`, "TEST")
	b.Sees("Left out 1 row")
	b.Until(`document.activeElement.name === "test.value"`)

	b.Press("Matching")
	b.Press("Add a pass")
	b.Until(`document.querySelectorAll("[data-panel=passes] .card").length === 2 && !document.querySelector("[aria-busy]")`)
	b.Until(`([...document.querySelectorAll("button[value=amount]")].at(-1).click(), true)`)
	planFill(b, `[name=most]`, "0.10")
	b.Sees("3 of 4 matched")

	// Someone else saves first.
	at := &files.Place{Path: "reconciliations/orders - bank/plan.yaml"}
	theirs := servertest.Call(s, servertest.Developer, files.ReadText, at, nil)
	servertest.Call(s, servertest.Developer, files.SaveText, nil, map[string]string{"path": at.Path, "text": theirs.Text + "# theirs\n", "digest": theirs.Digest})
	b.Press("Save")
	b.Press("Save mine over it")
	b.Until(`document.getElementById("unsaved").hidden`)
	saved := servertest.Call(s, servertest.Developer, files.ReadText, at, nil).Text
	for _, want := range []string{"# the likely key", "drop when store = 'TEST'", `abs(orders."Order total" - bank.amount) <= 0.10`, "column: Total"} {
		if !strings.Contains(saved, want) {
			t.Errorf("the plan lacks %s:\n%s", want, saved)
		}
	}
	b.Press("Save and run")
	b.Until(`document.querySelector("#run-plan[data-ready] [name=date]")?.value === "2026-11-02"`)
	planRecorded(t, s, b, 1)

	// The next day's files pay the open order, and the plan is not touched.
	b.Go("/w/default/reconciliations")
	b.Shot("plans-list")
	b.Press("Run a day")
	planFiles(t, b, "o.csv", orders+"SO-6,north,2026-11-03,60.00\n", "b.csv", bank+"SO-4,G\xf6k,03/11/2026,40.00\nSO-6,Lee,03/11/2026,60.00\n")
	b.Shot("plans-day")
	planRecorded(t, s, b, 2)
	if p := servertest.Call(s, servertest.Viewer, plans.List, nil, nil).Plans[0]; p.LastRun != "2026-11-03" || p.Breaks != 0 {
		t.Errorf("after two days: %+v", p)
	}
}
