package gtid

import "testing"

const a, b = "0a000000-0000-0000-0000-000000000000", "0b000000-0000-0000-0000-000000000000"

func TestProgress(t *testing.T) {
	one := func(n uint64) GTID { return GTID{Origin: [16]byte{10}, Number: n} }
	for _, c := range []struct {
		flavour          Flavour
		done, from       string
		log              []GTID
		fresh, last, set string
	}{
		{MySQL{}, a + ":1-3:5", "", []GTID{one(3), one(7), one(4), one(5), one(8)}, "-++-+", a + ":8", a + ":1-5:7-8"},
		{MySQL{}, b + ":1:x:2", "", []GTID{{Origin: [16]byte{11}, Tag: "x", Number: 3}}, "+", b + ":x:3", b + ":1," + b + ":x:2-3"},
		{MariaDB{}, "0-1-5", "0-1-3", []GTID{{Server: 1, Number: 4}, {Domain: 9, Server: 1, Number: 1}, {Server: 1, Number: 5}, {Server: 2, Number: 2}}, "-+-+", "0-2-2", "0-2-2,9-1-1"},
		// The last done transaction of a domain may be in no file of this server.
		{MariaDB{}, "0-1-5", "", []GTID{{Server: 2, Number: 6}}, "+", "0-2-6", "0-2-6"},
	} {
		p, err := c.flavour.Resume(c.done, c.from)
		if err != nil {
			t.Fatal(err)
		}
		fresh := ""
		for _, g := range c.log {
			fresh += map[bool]string{true: "+", false: "-"}[p.Add(g)]
			p.AppendSet(nil)
		}
		if last, set := string(p.AppendLast(nil)), string(p.AppendSet(nil)); fresh != c.fresh || last != c.last || set != c.set {
			t.Errorf("from %s: got %s, %s and %s", c.done, fresh, last, set)
		}
	}
}

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		flavour      Flavour
		history, set string
		want         bool
	}{
		{MySQL{}, a + ":1-9,\n" + b + ":1", a + ":1-9", true},
		{MySQL{}, a + ":1-8," + b + ":1-99", a + ":1-9", false},
		{MariaDB{}, "0-1-9,0-2-50,", "0-1-9", true},
		{MariaDB{}, "0-1-8,0-2-50", "0-1-9", false},
		{MariaDB{}, "0-1-9", "0-1-9,1-1-1", false},
	} {
		if got := c.flavour.Holds(c.history, c.set); got != c.want {
			t.Errorf("%s holds %s: got %v", c.history, c.set, got)
		}
	}
}
