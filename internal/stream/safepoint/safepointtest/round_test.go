package safepointtest

import (
	"flag"
	"testing"
)

var sources = flag.Int("sources", 20, "how many to simulate")

func TestARoundReachesEveryTable(t *testing.T) {
	took, err := Round(t.Context(), t.TempDir(), *sources, 30)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(took)
}
