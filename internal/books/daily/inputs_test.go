package daily_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/plan"

	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/books/upkeep"
)

func TestTheEndsOfTimeAreCarried(t *testing.T) {
	for zone, moment := range map[string]string{"Asia/Shanghai": "9999-12-31T23:59:59.999999Z", "America/Lima": "0001-01-01T00:00:00Z"} {
		d := newDesk(t, "timezone: "+zone+"\n"+strings.ReplaceAll(exact, "ref: text", "ref: timestamp"))
		d.run(1, moment+",1", "")
		if r := d.run(2, "", moment+",1"); r.Open != 0 || r.Run.Figures.Matches != 1 {
			t.Errorf("%s leaves %d open", moment, r.Open)
		}
	}
}

func (d *desk) isQuiet(r *daily.Report) {
	d.Helper()
	if r.Warnings != nil {
		d.Errorf("it warns %q", r.Warnings)
	}
}

func TestAFileThatComesForTwoDatesDrawsAWarning(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2", "")
	d.says(d.run(2, "a,1 b,2", "a,1"), "shop read the same content for 2026-11-01 as it has now from shop.csv")
	d.isQuiet(d.run(2, "c,3", ""))

	d = newDesk(t, cleaned(`"keep when amt = day(:date)"`)+"match: [{where: shop.ref = bank.ref}]")
	for day := 1; day <= 4; day++ {
		d.isQuiet(d.run(day, "a,1 b,2", ""))
	}
}

func TestRestatingWithAFurtherColumnDrawsAWarning(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "")
	d.isQuiet(d.run(1, "b,1", ""))
	d.plan = strings.Replace(exact, "amount: amt}", "amount: amt, show: {memo: ref}}", 1)
	d.says(d.run(1, "b,1", ""), `shop reads other fields than when 2026-11-01 was last run ("memo")`)
}

func TestAMistypedYearIsRefused(t *testing.T) {
	d := newDesk(t, exact)
	d.write("plan.yaml", exact)
	d.write("shop.csv", "ref,amt\n")
	d.write("bank.csv", "ref,amt\n")
	record := func(date string) error {
		p, err := plan.Load(filepath.Join(d.dir, "plan.yaml"), plan.Args{Date: date})
		must(t, err)
		_, err = daily.Record(t.Context(), d.Session, p, d.options)
		return err
	}
	must(t, record("2926-11-01"))
	if err := record("2927-11-02"); err == nil || !strings.Contains(err.Error(), "is in the future") {
		t.Errorf("got %v", err)
	}
}

func TestARerunWhoseDateChangesMeanwhile(t *testing.T) {
	d, backup := newDesk(t, exact), filepath.Join(t.TempDir(), "backup")
	d.run(1, "a,1", "")
	_, err := upkeep.Backup(t.Context(), d.Session, backup)
	must(t, err)
	d.run(2, "", "a,1")
	d.meanwhile(func(d *desk) {
		archive, err := upkeep.OpenArchive(d.Context(), backup)
		must(d, err)
		defer archive.Close()
		_, err = upkeep.Restore(d.Context(), d.Session, archive, true)
		must(d, err)
	})
	d.says(d.run(2, "", "a,1"), "recorded 2026-11-02")

	d.options.Progress = nil
	d.meanwhile(func(d *desk) { d.run(2, "", "b,2") })
	d.says(d.run(2, "", "a,1"), "nothing changed")
	d.expect("shop 1 a,1 open", "bank 2 b,2 open")
	d.audit()
}

func TestARestoreNamesTheSettlementsThatItForgets(t *testing.T) {
	d, backup := newDesk(t, exact), filepath.Join(t.TempDir(), "backup")
	d.run(1, "a,10", "a,10")
	d.settle()
	_, err := upkeep.Backup(t.Context(), d.Session, backup)
	must(t, err)
	d.run(2, "b,20", "b,20")
	d.settle()
	other := *d
	other.Workspace = "other"
	other.run(1, "c,30", "c,30")
	other.settle()

	archive, err := upkeep.OpenArchive(t.Context(), backup)
	must(t, err)
	defer archive.Close()
	restored, err := upkeep.Restore(t.Context(), d.Session, archive, true)
	must(t, err)
	var text strings.Builder
	must(t, restored.WriteText(&text))
	want := `would pay its rows again.*\n.*forgotten:\n  settlement 2 of payouts through 2026-11-30, .* ` + d.Workspace + `\n  settlement 1 of .* other\n$`
	if !regexp.MustCompile(want).MatchString(text.String()) {
		t.Errorf("it says\n%s", &text)
	}
	d.audit()
}

func TestRowsWithoutACurrencyAreKeptWithout(t *testing.T) {
	for _, currency := range []string{"cur", "nullif(cur, 'x')", "replace(cur, 'x', '')"} {
		d := newDesk(t, strings.Replace(exact, "shop.csv, fields: {", `wide.csv, currency: "`+currency+`", fields: {cur: text, `, 1))
		var shop, bank []string
		for i := range 200 {
			shop = append(shop, fmt.Sprintf("%d,1,%s", i, []string{"eur", "", "x", "", "usd"}[i%5]))
			bank = append(bank, fmt.Sprint(i, ",1"))
		}
		run := func() *daily.Report {
			d.write("wide.csv", "ref,amt,cur\n"+strings.Join(shop, "\n"))
			return d.run(1, "", strings.Join(bank[:100], " "))
		}
		run()
		for _, f := range d.facts() {
			if n, _ := strconv.Atoi(strings.TrimSuffix(strings.Fields(f.name)[2], ",1")); f.Side == "shop" && n%5%2 == 1 && f.Currency != "" {
				t.Fatalf("by %s, %s is in %s", currency, f.name, f.Currency)
			}
		}
		d.close(1)
		slices.Reverse(shop)
		d.says(run(), "shop: 0 rows added, 0 removed")
		shop = nil
		d.says(run(), "200 withdrawn")
	}
}

func TestAReplayNamesTheDatesThatATableHasOutOfDate(t *testing.T) {
	const writing = exact + "write_back: {to: results.db, table: results}\n"
	d := newDesk(t, writing)
	d.write("results.db", "")
	d.run(1, "a,1", "")
	d.run(2, "b,2", "")
	d.plan = exact
	d.run(3, "", "")
	d.says(d.run(1, "c,3", ""), "the table results still has the old results of 2026-11-02;")
	d.plan = writing
	r := d.run(2, "b,2", "")
	d.says(r, "nothing changed")
	d.isQuiet(r)

	db, err := sql.Open("sqlite", filepath.Join(d.dir, "results.db"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	var refs string
	must(t, db.QueryRow(`SELECT group_concat(fields ->> 'ref', ' ' ORDER BY row_no) FROM results WHERE run_date = '2026-11-02'`).Scan(&refs))
	if refs != "c b" {
		t.Errorf("run again, the date has the rows %s", refs)
	}
}
