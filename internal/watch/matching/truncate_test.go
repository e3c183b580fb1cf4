package matching

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
)

var committedPlan = strings.ReplaceAll(simplePlan, "time: at", "time: committed")

const truncateBreak = "shop truncate/db/test.shop deleted_after_match"

// from gives the last changes another origin.
func (s *story) from(origin string, changes int) {
	for i := range changes {
		s.changes[len(s.changes)-1-i].Origin = origin
	}
}

func (s *story) truncateOnly(second int, origins ...string) {
	s.truncate(second, "shop")
	s.changes[len(s.changes)-1].Key = change.RowOf(origins...)
}

func TestASnapshotAfterATruncateLeavesBreaksAsTheyWere(t *testing.T) {
	for _, yaml := range []string{simplePlan, committedPlan} {
		tell(t, yaml, func(s *story) {
			const open = "shop id=2 no_counterpart"
			s.write(1, "shop 1 A 5 1", "bank 1 A 5 1", "shop 2 B 5 1")
			s.through(20, open)
			s.through(200, open)
			s.write(201, "shop 3 C 5 201", "bank 3 C 6 201")
			s.truncate(202, "shop")
			s.write(203, "shop 3 C 6 201")
			s.writeAs(change.Read, 204, "shop 2 B 5 1")
			s.through(204, open)
			s.through(230, open)
			equal(s.t, "reports", len(s.Reports), 1)
		})
	}
}

func TestRowsThatComeAgainAsInsertsAreNotUsedTwice(t *testing.T) {
	begin := func(s *story) {
		s.write(1, "shop 1 A 5 1", "bank 1 A 5 1", "bank 2 A 5 2")
		s.through(20, "bank id=2 counterpart_taken")
	}
	tell(t, committedPlan, func(s *story) {
		begin(s)
		s.truncate(21, "shop")
		s.writeAs(change.Insert, 22, "shop 1 A 5 1")
		s.through(50, "bank id=2 counterpart_taken")
	})
	tell(t, committedPlan, func(s *story) {
		begin(s)
		s.writeAs(change.Insert, 22, "shop 1 A 5 1")
		s.through(50, "bank id=2 counterpart_taken")
	}, repeating)
	tell(t, simplePlan, func(s *story) {
		begin(s)
		s.through(200, "bank id=2 counterpart_taken")
		s.writeAs(change.Insert, 201, "shop 1 A 5 1")
		s.through(201, "bank id=2 counterpart_taken", "plan shop/old-rows too_old")
	}, repeating)
}

func repeating(j *planJob) { j.repeats[0] = true }

func TestATruncateIsAnsweredRowByRow(t *testing.T) {
	rows := []string{"shop 1 A 5 1", "shop 2 B 5 1"}
	for name, test := range map[string]func(s *story){
		"the shard has moved": func(s *story) {
			s.truncateOnly(21, "db/test.shop", "new/test.shop")
			s.writeAs(change.Read, 22, rows...)
			s.from("new/test.shop", 2)
			s.through(22)
			s.truncateOnly(23, "db/test.shop")
			s.through(23)
		},
		"one row comes twice": func(s *story) {
			s.truncate(21, "shop")
			s.write(22, rows[0]+" memo")
			s.writeAs(change.Read, 23, rows[0], rows[0])
			s.through(23, truncateBreak)
			s.writeAs(change.Read, 24, rows[1])
			s.through(24)
		},
		"a row changes before it": func(s *story) {
			s.write(21, rows[0]+" memo", rows[1]+" memo")
			s.truncate(21, "shop")
			s.through(21, truncateBreak)
		},
		"a second one follows": func(s *story) {
			s.truncate(21, "shop")
			s.writeAs(change.Read, 22, append(rows, "shop 3 C 5 22")...)
			s.truncate(23, "shop")
			s.through(50, truncateBreak)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tell(t, simplePlan, func(s *story) {
				s.write(1, rows[0], rows[1], "bank 1 A 5 1", "bank 2 B 5 1")
				s.through(20)
				test(s)
			})
		})
	}
}

func TestATruncateIsSweptInLots(t *testing.T) {
	const rows, lot = 2000, 100
	tell(t, simplePlan, func(s *story) {
		for i := range rows {
			s.write(1, fmt.Sprintf("shop %d R%[1]d 5 1", i), fmt.Sprintf("bank %d R%[1]d 5 1", i))
		}
		s.through(2)
		s.truncate(3, "shop")
		s.writeAs(change.Read, 4, "shop 7 R7 5 1")
		before := s.Rounds[0].Number
		if s.Advance(at(20), s.changes...); s.Rounds[0].Number-before < 2 {
			s.t.Error("one round has swept them all")
		}
		equal(s.t, "matches", s.figure("matches"), 1)
		equal(s.t, "breaks", s.figure("open_breaks"), rows-1)
		equal(s.t, "superseded", s.figure("superseded"), rows-1)
	}, func(j *planJob) { j.sweepLot = lot })
}

func TestABacklogFreezesWhatWasDueBeforeATruncate(t *testing.T) {
	tell(t, simplePlan, func(s *story) {
		s.write(1, "shop 1 A 5 1", "bank 1 A 5 1")
		s.write(45, "shop 2 B 5 45", "bank 2 B 5 45")
		s.truncate(50, "shop")
		s.write(60, "shop 3 C 5 60", "bank 3 C 5 60")
		s.truncate(80, "bank")
		s.through(90, "bank truncate/db/test.bank deleted_after_match", truncateBreak)
		equal(s.t, "matches", s.figure("matches"), 2)
	})
}
