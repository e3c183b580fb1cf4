package books

import (
	"testing"

	"github.com/tieout/tieout/bench/rig"
)

func linesOf(m *Match) (lines [2][]int) {
	for side, rows := range m.Rows {
		for _, r := range rows {
			lines[side] = append(lines[side], r.Line)
		}
	}
	return lines
}

func TestASeedGivesTheSameFiles(t *testing.T) {
	prints := map[string]bool{}
	for _, seed := range []uint64{1, 1, 2} {
		dir := t.TempDir()
		if err := Generate(500, seed).Write(dir); err != nil {
			t.Fatal(err)
		}
		digest, err := rig.Fingerprint(dir, ".csv")
		if err != nil {
			t.Fatal(err)
		}
		prints[digest] = true
	}
	if len(prints) != 2 {
		t.Errorf("two seeds gave %d sets of files", len(prints))
	}
}

func TestOnlyAWholeMatchIsRight(t *testing.T) {
	b := Generate(2000, 1)
	if decoys := b.Decoys(); decoys < 400 {
		t.Errorf("%d of 4000 rows are decoys", decoys)
	}
	s, groups := b.NewScore(), 0
	for _, m := range b.Matches {
		lines := linesOf(m)
		if m.Kind == "batch" {
			lines[Ledger], groups = lines[Ledger][1:], groups+1
		}
		if err := s.Judge("pass", lines); err != nil {
			t.Fatal(err)
		}
	}
	if want := (Tally{len(b.Matches), len(b.Matches) - groups, groups}); s.Tally != want || groups == 0 {
		t.Errorf("got %+v, want %+v", s.Tally, want)
	}
	if s.Judge("pass", linesOf(b.Matches[0])) == nil {
		t.Error("a row was used twice")
	}
}
