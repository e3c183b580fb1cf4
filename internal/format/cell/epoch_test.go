package cell

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

func TestTimesThatCountFrom1970(t *testing.T) {
	for _, c := range [][3]string{
		{"unix", "1796029200", "2026-11-30 09:00:00"}, {"%s", "1796029200.25", "2026-11-30 09:00:00.25"},
		{"UNIX_MS", "1796029200250", "2026-11-30 09:00:00.25"}, {"unix_us", "1796029200000001", "2026-11-30 09:00:00.000001"},
		{"unix_ns", "1796029200000001999", "2026-11-30 09:00:00.000001"},
		{"unix", "1796029200250", "does not fit"}, {"unix_ms", "1796029200", "does not fit"}, {"unix", "-1796029200", "does not fit"},
		{"unix", "1796029200.x", "does not fit"}, {"", "1796029200250", "format: unix_ms"},
	} {
		p := Parser{Type: column.Type{Kind: column.Timestamp}, Calendar: Calendar{Written: column.LoadZone("Asia/Shanghai")}}
		if c[0] != "" {
			p.Layout, _ = NewLayout(c[0])
		}
		n, problem := p.Parse(c[1])
		if got := string(column.Value{Number: n}.Append(nil, p.Type)); problem == nil && got != c[2] || problem != nil && !strings.Contains(problem.What+problem.Mend, c[2]) {
			t.Errorf("%v: got %s, %v", c, got, problem)
		}
	}
}
