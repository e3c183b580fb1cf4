package matching

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/watch/job"
)

const byAmountToo = simplePlan + "  - where: [shop.total = bank.total]\n"

func TestAnOpenBreakLeavesAFreshRowItsWindow(t *testing.T) {
	for _, backlog := range []bool{false, true} {
		tell(t, byAmountToo, func(s *story) {
			if s.write(1, "shop 1 A 10 1"); !backlog {
				s.through(20, "shop id=1 no_counterpart")
			}
			s.write(30, "bank 1 B 10 30")
			s.through(30, "shop id=1 no_counterpart")
			s.write(31, "shop 2 B 10 31")
			s.through(50, "shop id=1 counterpart_taken")
			s.write(60, "bank 2 Z 10 60")
			s.through(69, "shop id=1 counterpart_taken")
			s.through(70)
			equal(s.t, "frozen", s.figure("frozen"), 4)
		})
	}
}

func TestALateOptionalRowWaitsWithItsFreshCounterpart(t *testing.T) {
	tell(t, strings.Replace(byAmountToo, "    amount: total\n", "    amount: total\n    clean: [optional when total > 0]\n", 1), func(s *story) {
		s.write(30, "bank 1 B 10 30", "shop 1 A 10 1")
		s.through(30)
		s.through(50)
		equal(s.t, "frozen", s.figure("frozen"), 2)
	})
}

func TestACloserRowTakesAFreshOneBackFromABreak(t *testing.T) {
	tell(t, strings.Replace(simplePlan, "shop.total = bank.total", "abs(shop.total - bank.total) <= 1", 1), func(s *story) {
		s.write(1, "shop 1 A 10 1")
		s.through(20, "shop id=1 no_counterpart")
		s.write(30, "bank 1 A 10.5 30")
		s.through(30)
		s.write(31, "shop 2 A 10.5 31")
		s.through(50, "shop id=1 counterpart_taken")
	})
}

func TestABreakStandsWhenItsTimeMovesOn(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 1", "shop 2 B 5 1", "shop 3 C 5 1")
		all := []string{"shop id=1 no_counterpart", "shop id=2 no_counterpart", "shop id=3 no_counterpart"}
		s.through(20, all...)
		s.write(21, "shop 1 A 5 21", "shop 2 B 5 21", "shop 3 C 5 21")
		s.through(21, all...)
		s.write(22, "shop 1 A 5 22", "shop 2", "bank 3 C 5 22")
		s.through(22, all[0])
		s.through(40, all[0])
	})
}

func TestABacklogMatchesNoRowAsItNoLongerWas(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 1", "shop 2 B 5 1")
		s.write(12, "shop 1", "shop 2 B 6 1")
		s.write(13, "bank 1 A 5 13", "bank 2 B 5 13", "bank 3 B 6 13")
		s.through(60, "bank id=1 no_counterpart", "bank id=2 no_counterpart")
		for _, f := range s.Reports {
			if f.Subject == "bank" && f.Key == "id=3" {
				s.t.Errorf("a false alarm: %+v", f)
			}
		}
	})
}

func TestACorrectedReplayIsNoChange(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A five 1", "bank 1 A 5 1")
		s.through(2, "plan shop/id=1 unreadable")
		f := s.Open()[0]
		s.Order(job.Order{Job: Name, Act: job.Replay, Key: f.Key, Raw: []byte(strings.Replace(string(f.Raw), "five", "5", 1))})
		s.write(3, "shop 1 A five 1 in play")
		s.through(20)
		s.write(21, "shop 1 A five 1 frozen")
		s.through(21)
		s.write(22, "shop 1 A 5 1")
		s.through(22)
		s.write(23, "shop 1 A 6 1")
		s.through(23, "shop id=1 changed_after_match")
		s.write(24, "shop 1 A 5 1")
		s.through(24)
	})
}

func TestACrowdedKeyGoesToQuarantine(t *testing.T) {
	s := newStory(t, simplePlan+"  - where: [shop.total * bank.total = 7]\n", plainly)
	const rows = 5001
	for i := range rows {
		s.write(1, fmt.Sprintf("shop %d X%[1]d 5 1", i), fmt.Sprintf("bank %d Y%[1]d 5 1", i))
	}
	s.write(1, "shop -1 A 7 1", "bank -1 A 7 1")
	s.Advance(at(20), s.changes...)
	equal(t, "in quarantine", s.figure("quarantined"), 2*rows)
	equal(t, "matches", s.figure("matches"), 1)
	s.changes = nil
	for i := range rows {
		s.write(21, fmt.Sprint("shop ", i))
	}
	s.Advance(at(21), s.changes...)
	equal(t, "in quarantine", s.figure("quarantined"), 0)
	equal(t, "breaks", s.figure("open_breaks"), rows)
}
