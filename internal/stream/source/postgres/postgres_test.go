package postgres

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/source"
)

func TestAPositionIsFollowedOnlyInItsOwnHistory(t *testing.T) {
	h, err := parseHistory("1\t0/3000\tno recovery target specified\n\n# a note\n3\t1/A0\tat restore point \"x\"\n", position{system: 7, timeline: 4, lsn: 2 << 32})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[source.Position]string{
		"pg1:7:1:0/0:9:0/3000":    "",
		"pg1:7:3:0/3000:9:1/9F":   "",
		"pg1:7:4:1/A0:9:2/0":      "",
		"pg1:7:1:0/0:9:0/3001":    "left timeline 1 at 0/3000",
		"pg1:7:2:0/2000:9:0/2001": "does not descend",
		"pg1:7:3:0/2800:9:0/4000": "does not descend",
		"pg1:7:4:1/A0:9:2/1":      "restored from a backup",
		"pg1:8:4:1/A0:9:1/FF":     "another cluster",
	} {
		p, ok := parsePosition(text)
		if got := h.lacks(p); !ok || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	for _, text := range []source.Position{"", "pg2:7:1:0/0:9:0/3000", "pg1:7:1:0/0:9:0/3000:1", "pg1:7:1:0/0:9:x"} {
		if _, ok := parsePosition(text); ok {
			t.Errorf("%q is taken for a position", text)
		}
	}
}

func TestMoneyHasThePlacesOfItsLocale(t *testing.T) {
	for scale, want := range map[int]string{0: "-123405", 2: "-1234.05", 3: "-123.405", 7: "-0.0123405"} {
		r, ok := appendMoney(nil, []byte("-$1,234.05"), scale)
		if got, _ := r.Next(); !ok || string(got) != want {
			t.Errorf("with %d places it is %s", scale, got)
		}
	}
}

func TestLongNamesStayApart(t *testing.T) {
	long := strings.Repeat("a", 70)
	if a, b := fitName(long+"1"), fitName(long+"2"); a == b || len(a) != 63 || fitName(long[:63]) != long[:63] {
		t.Errorf("got %s and %s", a, b)
	}
}

func TestARosterOfThisFormatIsReadAndALaterOneRefused(t *testing.T) {
	r, err := parseRoster(`{"tieout":1,"made":true,"tables":{"16400":{"id":"x","member":5,"settled":true,"parts":[[1,2,3]],"file":6,"stamp":-7,"names":{"id":8},"types":{"9":{"parts":2,"digest":3}}}}}`)
	if err != nil || !r.Made || !r.Tables[16400].equal(entry{"x", 5, true, []part{{1, 2, 3}}, revision{6, -7}, map[string]int16{"id": 8}, map[uint32]typeMark{9: {2, 3}}}) {
		t.Errorf("got %v, %v", r, err)
	}
	if r, err := parseRoster(`{"made":true}`); err != nil || r.Made {
		t.Errorf("somebody's comment gives %v, %v", r, err)
	}
	if _, err := parseRoster(`{"tieout":2,"tables":[]}`); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later format gives %v", err)
	}
}
