package plan

import (
	"strings"
	"testing"
)

func TestLiveSides(t *testing.T) {
	const rest = "\n  bank: {from: bank.csv, fields: {ref: text}}\nwindow: 10m\nmatch: [{where: shop.ref = bank.ref}]\n"
	for _, c := range []struct{ side, time, problem string }{
		{side: "from: {table: orders}, time: at", time: "at"},
		{side: "from: {topic: orders, lateness: 5s}, time: Committed"},
		{side: "live: {table: orders}, time: at", time: "at"},
		{side: "from: shop.csv, live: {http: {}}, time: day, clean: ['set day = cast(at as date)', 'dedupe by ref']", time: "day"},
		{side: "from: {table: orders}, time: day, clean: ['dedupe by ref', 'set day = at']", problem: "before the first sum or dedupe"},
		{side: "from: {table: orders}, time: ref", problem: "must be a timestamp or a date"},
		{side: "from: shop.csv, live: orders", problem: "live must say where"},
		{side: "from: {table: orders}, live: {table: orders}", problem: "keeps coming already"},
	} {
		p, err := Parse("plan.yaml", []byte("sides:\n  shop: {fields: {ref: text, at: timestamp}, "+c.side+"}"+rest), Args{})
		if c.problem != "" || err != nil {
			if err == nil || c.problem == "" || !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%s: got %v, want %q", c.side, err, c.problem)
			}
			continue
		}
		shop, time := p.Sides[Left], ""
		if shop.Time.Value != nil {
			time = shop.Time.Value.String()
		}
		if time != c.time || len(shop.Live.Fields) != 2 || shop.Sources[0].IsLive() == strings.Contains(c.side, "shop.csv") || p.Sides[Right].Live != nil {
			t.Errorf("%s: the time is %q, and the side %+v", c.side, time, shop)
		}
	}
}
