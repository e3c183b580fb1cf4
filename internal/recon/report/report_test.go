package report

import (
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/summary"
)

var update = flag.Bool("update", false, "rewrite the expected closing tables")

func render(t *testing.T, write func(io.Writer, *summary.Summary) error, s *summary.Summary) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b, s); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestClosingTable(t *testing.T) {
	for name, s := range map[string]*summary.Summary{"tied": tied(), "month": month(), "crowded": crowded()} {
		got, file := render(t, WriteText, s), filepath.Join("testdata", name+".txt")
		if *update {
			if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if got != string(want) {
			t.Errorf("%s differs; to accept this, pass -update:\n%s", file, got)
		}
	}
}

func TestPage(t *testing.T) {
	for _, c := range []struct {
		name         string
		summary      *summary.Summary
		shows, lacks []string
	}{
		{"tied", tied(), []string{"Ties out", digest, `href="./matches.csv"`}, []string{"Amount", "Bridge", "by reason", `href="./report.html"`}},
		{"month", month(), []string{"51 breaks", "1,487,140.55", "-4,210.40", "Often a duplicate", "SO-20931", "TEST%"}, []string{"Differences in pass exact", "<details"}},
		{"crowded", crowded(), []string{"123,456,789,012,345,678,901,234.50", "Show all 300", "S299", "订单-299.csv", "may pair two currencies", `href="./breaks-%E9%97%A8`}, nil},
	} {
		page := render(t, Write, c.summary)
		for _, text := range c.shows {
			if !strings.Contains(page, text) {
				t.Errorf("%s: the page lacks %q", c.name, text)
			}
		}
		// ZgotmplZ is what html/template leaves in place of a value that it refuses.
		for _, text := range append(c.lacks, "ZgotmplZ", "<script", "http:", "https:", "url(") {
			if strings.Contains(page, text) {
				t.Errorf("%s: the page has %q", c.name, text)
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "\"><img src=x>\x1b[2J\r\u009b\u202e\xff"
	s := month()
	s.Name, s.Passes[1].Name, s.Warnings, s.Files = text, text, []string{text}, []string{"javascript:" + text}
	s.Sides[text], s.Left = s.Sides["shop"], text
	s.Sides[text].Largest[0].Detail, s.Sides[text].DroppedBy[0].Rule, s.Bridges[0].Currency = text, text, text

	if page := render(t, Write, s); strings.Contains(page, "<img") || strings.Contains(page, `href="javascript`) {
		t.Error("a user's text became markup")
	}
	closing := render(t, WriteText, s)
	if strings.ContainsAny(closing, "\x1b\r\u009b\u202e\ufffd") || !strings.Contains(closing, `\x1b[2J\r\u009b\u202e\xff`) {
		t.Errorf("control characters are not spelled out in %q", closing)
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	r, w := io.Pipe()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	for _, write := range []func(io.Writer, *summary.Summary) error{Write, WriteText} {
		if err := write(w, month()); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
}

func TestVerdict(t *testing.T) {
	type sides = map[string]*summary.Side
	for _, c := range []struct {
		change               func(*summary.Summary)
		tone, headline, says string
	}{
		{func(*summary.Summary) {}, good, "Ties out", "Every record is matched."},
		{func(s *summary.Summary) { s.Sides["shop"].Dropped = 2 }, good, "Ties out", "apart from 2"},
		{func(s *summary.Summary) { s.Passes[0].Difference = new("0.00") }, good, "Ties out", ""},
		{func(s *summary.Summary) { s.Sides["bank"].Breaks = 1 }, bad, "1 break", "0 in shop and 1 in bank"},
		{func(s *summary.Summary) { s.Sides["bank"].Rejected = 1 }, caution, "No breaks, but 1 record was rejected", "1 record of bank"},
		{func(s *summary.Summary) { s.Sides = sides{"shop": {}, "bank": {}} }, caution, "Nothing to reconcile", "Both sides are empty"},
		{func(s *summary.Summary) { s.Sides = sides{"shop": {Read: 2, Dropped: 2}, "bank": {}} }, caution, "Nothing to reconcile", "bank has no records"},
		{func(s *summary.Summary) { s.Passes[0].Unequal = 2 }, caution, "No breaks, but the amounts differ", "2 matches differ"},
		{func(s *summary.Summary) { s.Passes[0].CutShort = 7 }, caution, "No breaks", "short for 7 rows"},
		{func(s *summary.Summary) { s.Passes[0].Approximate = 300 }, caution, "No breaks", "closer pairing"},
		{func(s *summary.Summary) {
			s.Passes = []summary.Pass{{Name: "a", PassTotals: passTotals("2", "1", "1")}, {Name: "b", PassTotals: passTotals("1", "2", "-1")}}
		}, caution, "No breaks, but the amounts differ", `"b" leave a net difference of -1.`},
		{func(s *summary.Summary) {
			s.Bridges = []summary.Bridge{{Currency: "EUR", Steps: []summary.Step{{Kind: summary.StepCurrency, Amount: "-5.00"}}}}
		}, caution, "No breaks, but the amounts differ", "-5.00 EUR"},
	} {
		s := tied()
		c.change(s)
		v := judge(s)
		if v.Tone != c.tone || v.Headline != c.headline || !strings.Contains(v.Detail+strings.Join(v.Notes, " "), c.says) {
			t.Errorf("got %+v, want %s %q saying %q", v, c.tone, c.headline, c.says)
		}
		if !strings.Contains(render(t, Write, s), c.headline) {
			t.Errorf("the page lacks %q", c.headline)
		}
	}
}

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{grouped("999"), "999"},
		{grouped("-100000"), "-100,000"},
		{grouped("1234.56789"), "1,234.56789"},
		{signed("1000.0"), "+1,000.0"},
		{signed("0.00"), "0.00"},
		{percent(15_999_999, 16_000_000), "99.9%"},
		{percent(1, 16_000_000), "<0.1%"},
		{percent(0, 0), "0%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
