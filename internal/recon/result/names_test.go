package result

import (
	"strconv"
	"testing"
)

func TestLinesAreSpelledAsNumbers(t *testing.T) {
	// Each half of eight digits is worked out apart, so this gives both every value.
	for half := range int64(10_000) {
		for _, line := range []int64{half, half * 10_000, half*10_000 + 9999 - half, 1e8 + half - 5000} {
			if got := string(appendLine([]byte("x"), line)); got != "x"+strconv.FormatInt(line, 10) {
				t.Fatalf("%d is spelled %s", line, got)
			}
		}
	}
}
