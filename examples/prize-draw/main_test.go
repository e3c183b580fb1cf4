package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/watch/job"
)

func TestEachFaultIsReportedOnce(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), &out, options{dir: filepath.Join(t.TempDir(), "draw"), moves: 100, seed: 1})
	if err != nil || !strings.Contains(out.String(), "with sum(prize.amount) = 120.00 and pool.size = 100.00") {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
}

func TestTheAccountNoticesWhatDoesNotTally(t *testing.T) {
	planted := []fault{{kind: job.Break, subject: "bank", key: "id=7"}}
	found := func(key string, reports int) *finding {
		return &finding{Finding: job.Finding{Kind: job.Break, Subject: "bank", Key: key}, reports: reports}
	}
	for want, all := range map[string][]*finding{
		"was missed":       {found("id=70", 1)},
		"reported 2 times": {found("id=7", 2)},
		"a false alarm":    {found("id=7", 1), found("id=8", 1)},
	} {
		if wrong := account(io.Discard, planted, all); len(wrong) == 0 || !strings.Contains(wrong[0].Error(), want) {
			t.Errorf("got %v, want %q", wrong, want)
		}
	}
}
