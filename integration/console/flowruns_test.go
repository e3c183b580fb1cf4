//go:build integration

package console_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/tieout/tieout/integration/browser"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/server/servertest"
)

// deliverNight sends one province's files for the example's flow.
func deliverNight(s *servertest.Server, province, date string, rows int) {
	billing, bank := "ref,phone,product,home,due\n", "reference,amount\n"
	for i := range rows {
		ref, due := fmt.Sprint(province[:1], date[5:], "-", i), fmt.Sprint(10+i*(rows%7+5)%460, ".50")
		billing += fmt.Sprintf("%s,100%08d,%s,%s,%s\n", ref, i, []string{"data", "voice"}[i%2], []string{province, "hunan", province}[i%3], due)
		if i > 0 {
			bank += ref + "," + due + "\n"
		}
	}
	name := "billing-" + date + ".csv"
	s.Deliver("in/"+province+"/bank-"+date+".csv", bank)
	s.Deliver("in/"+province+"/"+name, billing)
	s.Deliver("in/"+province+"/"+name+".sha256", fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(billing)), name))
}

func chooseDate(b *browser.Tab, selector, date string) {
	b.Until(fmt.Sprintf(`((field) => (field.value = %q, field.dispatchEvent(new Event("input", {bubbles: true}))))(document.querySelector(%q))`, date, selector))
}

func TestANightIsBackfilledMendedAndRead(t *testing.T) {
	s := servertest.Start(t)
	s.PutInEffect(task.Production, "../../examples/operator-night/night/night.yaml")
	for _, province := range []string{"guangdong", "hunan", "sichuan"} {
		deliverNight(s, province, "2026-11-29", 60)
		deliverNight(s, province, "2026-11-30", 60)
	}
	deliverNight(s, "hunan", "2026-11-30", 25)

	b := signedIn(t, s, servertest.Administrator)
	b.Go("/w/default/flow-runs?flow=night&through=2026-11-30")
	b.Press("Backfill")
	chooseDate(b, "#backfill [name=through]", "2026-11-30")
	chooseDate(b, "#backfill [name=from]", "2026-11-29")
	b.Sees("2 runs will be queued.")
	b.Shot("backfill")
	b.Press("Start 2 runs")
	b.Press("night · 2026-11-30 · Failed")
	b.Sees("load[hunan] failed.")
	b.Sees("Quality of ods.top_ups")
	b.Until(`document.querySelector(".log").innerText.includes("quality rule failed")`)

	deliverNight(s, "hunan", "2026-11-30", 60)
	b.Press("arrive")
	b.Sees("arrive · guangdong")
	b.Press("hunan")
	b.Sees("arrive · hunan")
	b.Press("Rerun from here")
	b.Press("Rerun")
	b.Sees("The tasks are queued.")
	b.Until(`(window.kept = document.querySelector("#step-settle a"), kept.focus(), true)`)
	b.Until(`document.querySelector("#facts .badge").innerText === "Succeeded" && document.activeElement === kept`)
	b.Press("reconcile")
	b.Until(`document.querySelector("#task a[href$='/run?date=2026-11-30&partition=guangdong&plan=top-ups']")`)

	b.Press("model")
	b.Press("dw.daily")
	b.Sees("12 rows")
	b.Press("Edit the description")
	b.Type("[data-column=billed]", "In yuan")
	b.Press("Save")
	b.Until(`document.querySelector(".overview").innerText.includes("In yuan")`)
	b.Press("Query")
	b.Type(".cm-content", "where ")
	b.Press("Run the query")
	b.Until(`document.querySelector("#answer [role=alert]") && document.querySelector(".cm-lint-marker-error")`)
	b.Shot("query-error")
	b.Go("/w/default/tables/query?table=dw.daily")
	b.Press("Run the query")
	b.Sees("12 rows")
}
