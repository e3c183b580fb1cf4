package format

import "testing"

func TestASampleReachesTheEnd(t *testing.T) {
	const rows = 1_000_000
	var s Sample
	for line := range int64(rows) {
		s.Add(line, nil)
	}
	if n := len(s.Rows); s.IsWhole() || n > 50_000 || s.Rows[20_000].Line != 20_000 || s.Rows[n-1].Line < rows-100 {
		t.Errorf("it has %d rows, up to line %d", n, s.Rows[n-1].Line)
	}
}
