package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/tieout/tieout/examples/internal/feed"
)

const (
	shardCount = 4
	bankShard  = "draw_bank"
	players    = 200
	// The last two pools are small, and are left to the faults.
	pools     = 5
	largePool = feed.Cents(100_000_000_00)
	smallPool = feed.Cents(100_00)
)

var cardKinds = []string{"harmony", "friendship", "prosperity", "patriotism", "dedication"}

func shardOf(id int) string { return fmt.Sprint("draw_", id%shardCount) }

// draw plays the game. Its first failure ends all writing, and waits in err.
type draw struct {
	ctx      context.Context
	db       *feed.Databases
	random   *rand.Rand
	balances [players + 1]feed.Cents
	lastID   int

	transactions, changes int
	err                   error
}

func (d *draw) commit(writes ...feed.Write) {
	if d.err == nil {
		d.err = d.db.Commit(d.ctx, writes...)
		d.transactions, d.changes = d.transactions+1, d.changes+len(writes)
	}
}

func (d *draw) nextID() int { d.lastID++; return d.lastID }

func (d *draw) player() int { return 1 + d.random.IntN(players) }

// open writes what is there before the watch starts, and so reaches it as a snapshot.
func (d *draw) open() {
	var writes []feed.Write
	for id := 1; id <= players; id++ {
		d.balances[id] = 10_000_00
		writes = append(writes, feed.Put(shardOf(id), "accounts", id, d.balances[id], feed.Null))
	}
	for id := 1; id <= pools; id++ {
		size := largePool
		if id > pools-2 {
			size = smallPool
		}
		writes = append(writes, feed.Put(shardOf(id), "pools", id, size))
	}
	d.commit(writes...)
	for range 10 {
		d.combine(d.newCards(), cardKinds)
	}
}

// play has players do so many things, all in order.
func (d *draw) play(moves int) {
	for ; moves > 0 && d.err == nil; moves-- {
		amount := feed.Cents(1 + d.random.IntN(20_00))
		switch dice := d.random.IntN(10); {
		case dice < 4:
			d.transfer(amount, amount)
		case dice < 6:
			d.combine(d.newCards(), cardKinds)
		default:
			d.pay(d.award(1+d.random.IntN(pools-2), amount), amount)
		}
	}
}

// transfer debits the payer with the transfer itself, and credits the payee in another transaction.
func (d *draw) transfer(amount, credited feed.Cents) (id int) {
	id, payer := d.nextID(), d.player()
	payee := 1 + (payer+d.random.IntN(players-1))%players
	d.commit(feed.Put(shardOf(payer), "transfers", id, payer, payee, amount), d.move(payer, -amount, id))
	d.commit(d.move(payee, credited, id))
	return id
}

func (d *draw) move(player int, by feed.Cents, transfer any) feed.Write {
	d.balances[player] += by
	return feed.Put(shardOf(player), "accounts", player, d.balances[player], transfer)
}

func (d *draw) newCards() (cards []int) {
	for range cardKinds {
		cards = append(cards, d.nextID())
	}
	return cards
}

// combine consumes cards in their own shards, and then issues the combined one.
func (d *draw) combine(cards []int, kinds []string) (id int) {
	id = d.nextID()
	var uses [shardCount][]feed.Write
	for i, card := range cards {
		uses[card%shardCount] = append(uses[card%shardCount], feed.Put(shardOf(card), "card_uses", d.nextID(), id, card, kinds[i]))
	}
	for _, writes := range uses {
		if writes != nil {
			d.commit(writes...)
		}
	}
	player := d.player()
	d.commit(feed.Put(shardOf(player), "combined_cards", id, player))
	return id
}

func prizeOf(id, pool, winner int, amount feed.Cents, status string) feed.Write {
	return feed.Put(shardOf(winner), "prizes", id, pool, winner, amount, status)
}

// award draws a prize, and then marks it paid.
func (d *draw) award(pool int, amount feed.Cents) (id int) {
	id, winner := d.nextID(), d.player()
	d.commit(prizeOf(id, pool, winner, amount, "won"))
	d.commit(prizeOf(id, pool, winner, amount, "paid"))
	return id
}

func (d *draw) pay(prize int, amount feed.Cents) (id int) {
	id = d.nextID()
	d.commit(feed.Put(bankShard, "payments", id, fmt.Sprint("PRIZE ", prize), amount))
	return id
}
