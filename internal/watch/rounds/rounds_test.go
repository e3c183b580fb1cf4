package rounds_test

import (
	"fmt"
	"testing"

	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

func TestCrashes(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := roundstest.New(t, seed, "")
			w.Partitions = int(seed) + 1
			w.Crashes(1, 6)
		})
	}
}
