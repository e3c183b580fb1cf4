package main

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/examples/internal/feed"
	"github.com/tieout/tieout/internal/watch/job"
)

// fault is something that is done wrong on purpose, and the finding that it must cause.
type fault struct {
	story string
	kind  job.Kind
	// key is how the finding's starts.
	subject, key string
	// mended says that the finding must end by itself.
	mended bool
}

func (f *fault) explains(found *job.Finding) bool {
	return found.Kind == f.kind && found.Subject == f.subject && strings.HasPrefix(found.Key+" ", f.key+" ")
}

// plant hides the faults among so many honest moves.
func (d *draw) plant(moves int) (faults []fault) {
	const between = 10
	planted := func(kind job.Kind, subject, key, story string) {
		faults = append(faults, fault{story: story, kind: kind, subject: subject, key: key})
		d.play(moves / between)
	}
	id := func(n int) string { return fmt.Sprint("id=", n) }

	planted(job.Violation, "transfer", id(d.transfer(15_00, 150_00)), "A payee is credited ten times the amount.")

	lucky := d.player()
	d.commit(d.move(lucky, 500_00, feed.Null))
	planted(job.Violation, "transfer", "payee: accounts "+id(lucky), "A balance is raised with no transfer.")

	for range 3 {
		d.pay(d.award(pools, 40_00), 40_00)
	}
	planted(job.Violation, "pool", id(pools), "A pool pays one prize too many.")

	over := d.award(pools-1, smallPool+1)
	d.commit(feed.Put(shardOf(pools-1), "pools", pools-1, 2*smallPool))
	d.pay(over, smallPool+1)
	planted(job.Violation, "pool", id(pools-1), "A pool is overdrawn by a cent, and the very next transaction tops it up.")
	faults[len(faults)-1].mended = true

	twins := append([]string{cardKinds[1]}, cardKinds[1:]...)
	planted(job.Violation, "five-cards", id(d.combine(d.newCards(), twins)), "Two of a combined card's five are of one kind.")

	first, second := d.newCards(), d.newCards()
	second[2] = first[2]
	d.combine(first, cardKinds)
	d.combine(second, cardKinds)
	planted(job.Violation, "card-used-once", fmt.Sprint("card_id=", first[2]), "One card goes into two combined ones.")

	undone, winner := d.nextID(), d.player()
	d.commit(prizeOf(undone, 1, winner, 8_88, "paid"), prizeOf(undone, 1, winner, 8_88, "won"))
	planted(job.Violation, "paid-stays-paid", "prizes "+id(undone), "A paid prize is set back, so that it could be paid again.")

	planted(job.Break, "prize", id(d.award(1, 6_66)), "A prize is marked paid, and the bank never hears of it.")

	twice := d.award(2, 18_88)
	d.pay(twice, 18_88)
	planted(job.Break, "bank", id(d.pay(twice, 18_88)), "A prize is paid twice.")

	planted(job.Break, "bank", id(d.pay(d.nextID(), 999_00)), "The bank pays a prize that nobody won.")
	return faults
}
