package daily_test

import (
	"strings"
	"testing"
)

func TestTheEndsOfTimeAreCarried(t *testing.T) {
	for zone, moment := range map[string]string{"Asia/Shanghai": "9999-12-31T23:59:59.999999Z", "America/Lima": "0001-01-01T00:00:00Z"} {
		d := newDesk(t, "timezone: "+zone+"\n"+strings.ReplaceAll(exact, "ref: text", "ref: timestamp"))
		d.run(1, moment+",1", "")
		if r := d.run(2, "", moment+",1"); r.Open != 0 || r.Run.Figures.Matches != 1 {
			t.Errorf("%s leaves %d open", moment, r.Open)
		}
	}
}
