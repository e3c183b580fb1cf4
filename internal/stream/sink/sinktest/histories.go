package sinktest

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/tieout/tieout/internal/stream/change"
)

func trade(id int, amount string) Values { return Values{"id": strconv.Itoa(id), "amount": amount} }

func operations(r *trial) {
	s, other := table(trades, id, amount, memo), table(refunds, id, amount)
	// Each story is told once within a batch, and once with a batch for each change.
	for _, n := range []int{0, 100} {
		r.insert(s, trade(n+1, "1.00"))
		r.read(s, trade(n+1, "1.50"))
		r.insert(other, trade(n+1, "-1.00"))
		r.update(s, trade(n+2, "2.00"), trade(n+2, "2.50")) // of a row that is not known
		r.delete(s, trade(n+3, "3.00"))                     // nor is this
		r.insert(s, Values{"id": strconv.Itoa(n + 4), "memo": "first life"})
		r.delete(s, Values{"id": strconv.Itoa(n + 4), "memo": "first life"})
		r.insert(s, trade(n+4, "4.00"))
		r.insert(s, trade(n+5, "5.00"))
		r.delete(s, trade(n+5, "5.00"))
		r.insert(s, trade(n+6, "6.00"))
		r.update(s, trade(n+6, "6.00"), Values{"id": strconv.Itoa(n + 6), "memo": ""})
		for n > 0 && r.sent < len(r.history) {
			r.send(r.sent+1, nil)
		}
		r.deliver()
	}
}

// alteredColumns alters one shard and then the other, so that for a while their schemas take turns.
func alteredColumns(r *trial) {
	narrow := change.Column{Name: "count", Kind: change.Integer, Size: 16}
	wide := change.Column{Name: "count", Kind: change.Integer, Size: 64}
	finer := change.Column{Name: "amount", Kind: change.Decimal, Size: 20, Scale: 4}
	old := table(trades, id, amount, narrow, memo)
	altered := change.NewSchema(change.Schema{Table: trades, Columns: []change.Column{text("added"), id, finer, wide}, Key: []int{1}, Merged: true})
	oldRow := func(n int) Values {
		return Values{"id": strconv.Itoa(n), "amount": "1.25", "count": "7", "memo": "to be dropped"}
	}
	newRow := func(n int) Values {
		return Values{"id": strconv.Itoa(n), "amount": "1234567890123456.1234", "count": "9007199254740993", "added": "new"}
	}
	for n := range 4 {
		r.insert(old, oldRow(n))
	}
	r.deliver()
	for n := 10; n < 40; n += 10 {
		r.origin = east
		r.insert(altered, newRow(n))
		r.update(altered, Values{"id": strconv.Itoa(n / 10), "amount": "1.2500", "count": "7"}, newRow(n/10))
		r.origin = west
		r.insert(old, oldRow(n+1))
		r.origin = east
		r.insert(altered, newRow(n+2))
		r.deliver()
		// The old schema is the first that the next owner sees, and it must narrow nothing.
		r.restart()
		r.origin = west
		r.read(old, oldRow(n+2))
		r.deliver()
	}
}

func truncation(r *trial) {
	single := change.NewSchema(change.Schema{Table: trades, Columns: []change.Column{id, amount}, Key: []int{0}})
	s, other := table(trades, id, amount), table(refunds, id, amount)
	const north = "east/pay.Trades"
	from := func(origin string, ids ...int) {
		r.origin = origin
		for _, n := range ids {
			r.read(s, trade(n, "1.00"))
		}
	}
	r.truncate(other) // of a table that the sink has not seen
	r.insert(other, trade(1, "1.00"))
	r.insert(single, trade(1, "1.00"))
	r.deliver()
	r.truncate(single)
	r.insert(single, trade(2, "2.00"))
	r.deliver()

	// The table gains shards. The first one's rows may have been kept with no origin.
	from(west, 3, 4, 5)
	from(north, 6)
	from(east, 7, 8, 5)
	from(west, 8)
	r.deliver()
	from(east, 9, 4)
	from(west, 10, 7)
	r.origin = east
	r.truncate(s, east, "")
	from(east, 11)
	r.deliver()
	r.truncate(s, west, north)
	r.deliver()
	from(west, 12)
	r.truncate(s)
	from(west, 13)
	r.deliver()
}

func randomHistory(r *trial) {
	const seed = 6
	r.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	shapes := []*change.Schema{table(trades, id, amount), table(trades, id, amount, memo), table(refunds, id, memo)}
	live := map[string]Values{}
	for range 1500 {
		s, key := shapes[random.IntN(len(shapes))], strconv.Itoa(random.IntN(120))
		r.origin = []string{east, west}[random.IntN(2)]
		row := Values{"id": key, "amount": fmt.Sprintf("%d.%02d", random.IntN(1000), random.IntN(100))}
		if random.IntN(3) > 0 {
			row["memo"] = strconv.Itoa(random.Int())
		}
		before := live[s.Table+key]
		live[s.Table+key] = row
		switch roll := random.IntN(300); {
		case roll == 0:
			r.truncate(s, r.origin)
		case roll < 30:
			r.read(s, row)
		case before == nil:
			r.insert(s, row)
		case roll < 100:
			r.delete(s, before)
			delete(live, s.Table+key)
		default:
			r.update(s, before, row)
		}
	}
	for restarts := 0; r.sent < len(r.history); {
		r.send(min(len(r.history), r.sent+1+random.IntN(150)), nil)
		switch roll := random.IntN(6); {
		case roll == 0 && restarts < 4:
			r.restart()
			restarts++
		case roll == 1:
			r.settle()
		}
	}
	r.deliver()
}
