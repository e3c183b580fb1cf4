package safepointtest

import (
	"flag"
	"testing"
)

var sources = flag.Int("sources", 20, "how many to simulate")

func TestARoundReachesEveryTable(t *testing.T) {
	took, err := Rounds(t.Context(), t.TempDir(), *sources, 30, 2)
	if err != nil || len(took) != 2 {
		t.Fatal(took, err)
	}
	t.Log(took)
}
