package main

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/examples/internal/shell"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parseCents(t *testing.T, amount string) cents {
	n, err := strconv.ParseInt(strings.Replace(amount, ".", "", 1), 10, 64)
	must(t, err)
	return cents(n)
}

func TestTheWeekPaysWhatIsOwed(t *testing.T) {
	w, dir := generate(3, 6), filepath.Join(t.TempDir(), "week")
	must(t, shell.Prepare(dir, w.files, plans))
	t.Chdir(dir)
	t.Setenv("TIEOUT_ACTOR", "scheduler")
	must(t, w.play(io.Discard))

	sh := &shell.Shell{}
	_, open := sh.Quietly(0, "breaks list --json")
	_, overdue := sh.Quietly(0, "breaks list --overdue --json --as-of "+dates[len(dates)-1])
	if must(t, sh.Err); strings.Count(open, "\n") != w.stillOpen || overdue != "" {
		t.Errorf("want %d open breaks, and none overdue; got\n%s", w.stillOpen, open)
	}

	var settlement struct {
		Balances []struct{ Party, Net string }
	}
	text, err := os.ReadFile("settlement/settlement.json")
	must(t, err)
	must(t, json.Unmarshal(text, &settlement))
	nets := map[string]cents{}
	for _, b := range settlement.Balances {
		nets[b.Party] = parseCents(t, b.Net)
	}
	if !maps.Equal(nets, w.owed) {
		t.Errorf("the settlement gives %v, want %v", nets, w.owed)
	}

	// Each bank pays what it owes to headquarters, which pays each province.
	want, paid := map[string]cents{}, map[string]cents{}
	for _, b := range banks {
		want[b.name] = -w.owed[b.name]
	}
	for _, province := range w.provinces {
		want[headquarters] += w.owed[province]
	}
	messages, _ := filepath.Glob("settlement/pain.001/*.xml")
	for _, path := range messages {
		var message struct {
			Amounts []string `xml:"CstmrCdtTrfInitn>PmtInf>CdtTrfTxInf>Amt>InstdAmt"`
		}
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, xml.Unmarshal(text, &message))
		for _, amount := range message.Amounts {
			paid[strings.TrimSuffix(filepath.Base(path), ".xml")] += parseCents(t, amount)
		}
	}
	if !maps.Equal(paid, want) {
		t.Errorf("the instructions pay %v, want %v", paid, want)
	}
}
