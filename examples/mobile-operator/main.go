// The mobile-operator example takes a week of synthetic files to payment instructions.
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/tieout/tieout/examples/internal/shell"
)

//go:embed *.yaml
var plans embed.FS

func main() {
	dir := flag.String("dir", "mobile-operator-result", "make the `folder`, and work in it")
	perDay := flag.Int("rows", 20, "top-ups at each bank, and orders, for each province and day")
	filesOnly := flag.Bool("files-only", false, "write the files and the plans, and run nothing")
	flag.Parse()
	if *perDay < 2 || *perDay > 300 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "give only flags, and -rows from 2 to 300")
		os.Exit(2)
	}
	w := generate(len(allProvinces), *perDay)
	err := shell.Prepare(*dir, w.files, plans)
	if err == nil && !*filesOnly {
		if err = os.Chdir(*dir); err == nil {
			err = errors.Join(os.Setenv("TIEOUT_ACTOR", "scheduler"), w.play(os.Stdout))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("\nEverything is in %s.\n", *dir)
}

// play runs the week in the current folder.
func (w *week) play(out io.Writer) error {
	const fine, finding = 0, 1
	sh := &shell.Shell{Out: out}
	sh.Script.WriteString("export TIEOUT_ACTOR=scheduler\n")
	topUps := func(province, date string) string {
		return fmt.Sprintf("run top-ups.yaml --set province=%s --date %s --out results/%[1]s/%[2]s", province, date)
	}
	runDays := func(days ...string) {
		for _, date := range days {
			sh.Say("%s: %d provinces, and the marketplace's two plans.", date, len(w.provinces))
			for _, province := range w.provinces {
				if province == shortFileIn && date == dates[mishapDay+1] {
					sh.Show(fine, "%s", topUps(province, date))
				} else {
					sh.Quietly(fine, topUps(province, date))
				}
			}
			for _, plan := range []string{"orders", "payouts"} {
				sh.Quietly(fine, fmt.Sprintf("run %s.yaml --date %s --out results/%[1]s/%[2]s", plan, date))
			}
		}
	}
	mishap, last := dates[mishapDay], dates[len(dates)-1]

	runDays(dates[:mishapDay+3]...)
	sh.Say("Payments made at 23:59 have cleared by themselves. These breaks are past their grace.")
	sh.Show(fine, "breaks list --overdue")
	sh.Say("One of Cedar's statements for %s does not lead to the next.", shortFileIn)
	sh.Show(finding, "prove --partition %s --account CEDAR-HUNAN", shortFileIn)
	sh.Say("The bank sends it again. Running that date restates it, and replays the later ones.")
	sh.Copy(resentFile, shortFile)
	sh.Show(fine, "%s", topUps(shortFileIn, mishap))
	sh.Say("One top-up was never paid, and one came with the wrong reference. A second person approves both remedies.")
	sh.Show(fine, `breaks write-off --partition %s --overdue --actor clerk --note "the card was declined"`, unpaidIn)
	sh.Show(fine, `breaks match --partition %s --overdue --actor clerk --note "the customer left out the reference"`, mistypedIn)
	sh.Show(fine, "breaks approve 1 2 --actor supervisor")
	runDays(dates[mishapDay+3:]...)

	sh.Say("Follow an order to its bank credit, a credit back to its orders, and an order whose payout is still to come.")
	sh.Show(fine, "trace %s", orderOf(1, 0))
	sh.ShowEnd(fine, "trace "+payoutOf(1)+" --side bank")
	sh.Show(finding, "trace %s", orderOf(len(dates)-1, 0))
	sh.Say("Prove every account, and close the week.")
	sh.ShowEnd(fine, "prove")
	sh.Show(fine, "status")
	sh.Show(fine, "close --through %s --actor supervisor", last)
	sh.Say("Work out who is owed what. Once that is approved, there are payment instructions.")
	sh.Show(fine, "settle terms.yaml --through %s --out settlement --actor treasurer", last)
	sh.ShowEnd(fine, "settle approve 1 --pay-on 2026-12-01 --out settlement --actor supervisor")
	sh.Show(fine, "audit verify")
	return errors.Join(sh.Err, os.WriteFile("commands.sh", []byte(sh.Script.String()), 0o666))
}
