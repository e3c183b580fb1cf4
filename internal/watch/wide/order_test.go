package wide

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
)

func TestKeysSortAsValuesDo(t *testing.T) {
	// Each list ascends, and values with = between them are equal.
	for c, list := range map[collation][]string{
		byNumber: {"-Infinity", "-1e+300", "-10", "-9.5=-09.50", "-9", "-0.01", "0=-0.0=false", "1e-07=0.0000001", "0.5", "1=+1=true", "1.05", "1.5", "10", "1e+21", strings.Repeat("9", 255), "1e+300", "Infinity", "NaN"},
		byMoment: {"-infinity", "0000-00-00", "2026-01-10=2026-01-10 00:00:00=2026-01-10T00:00:00.000Z", "2026-01-10 00:00:00.5", "2026-01-10T00:00:10Z", "2026-01-10T00:00:10.25Z", "infinity"},
		byBytes:  {"", "\x00", "\x00\x00", "\x00\x01", "\x01", "a", "a\x00", "ab", "\xff"},
	} {
		var last []byte
		for _, equal := range list {
			values := strings.Split(equal, "=")
			key := c.append(nil, change.Cell(values[0]))
			if last != nil && (bytes.Compare(last, key) >= 0 || bytes.HasPrefix(key, last)) {
				t.Errorf("%q does not come after the value before it", equal)
			}
			for _, value := range values {
				if last = key; !bytes.Equal(key, c.append(nil, change.Cell(value))) {
					t.Errorf("%q is not %q", value, values[0])
				}
			}
		}
	}
}
