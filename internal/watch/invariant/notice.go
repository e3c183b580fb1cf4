package invariant

import (
	"cmp"
	"encoding/binary"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/watch/job"
)

// notice is a turn in a group's fortunes. It is published once the safe point has passed it, since until then
// a snapshot may show that the group was only half known.
type notice struct {
	// At is when it happened, and Spoils the earliest moment that it is about.
	At, Spoils int64
	// Told is the group's afterwards.
	Told    telling
	Finding *job.Finding `json:",omitempty"`
}

// raise opens a violation, or revises one that has changed. What a person has let pass must not go on to cover worse.
func (s *sitting) raise(g *group, at int64) {
	f := s.violation(g)
	n := notice{At: at, Spoils: cmp.Or(g.stale, at), Told: telling{g.since, g.failed, int64(xxh3.HashString(f.Detail)), at}, Finding: f}
	if !g.isViolated() {
		n.Spoils = g.since
	}
	if g.stale = 0; n.Told.Detail != g.told.Detail || n.Told.Failed != g.told.Failed {
		g.told, g.notices = n.Told, append(g.notices, n)
	} else {
		g.told.At = at
	}
}

// close has a group no longer fail. Unless that mends its violation, a person must.
func (s *sitting) close(g *group, at int64, mends bool) {
	if g.isViolated() {
		n := notice{At: at, Spoils: at}
		if mends {
			n.Finding = s.finding(g)
			n.Finding.Ended, n.Finding.Detail = true, "it has held again since "+spellTime(at)
		}
		g.notices = append(g.notices, n)
	}
	g.since, g.failed, g.stale, g.told = 0, 0, 0, telling{}
}

// withdraw takes a group back to what has been published of it. If it only lags, as another job's output does that
// comes in parts, what a whole round made of it stands: or else each backlog would start its within again.
func (s *sitting) withdraw(g *group, lags bool) {
	since, failed, stale := g.since, g.failed, g.stale
	for ; g.firstNotice < g.endNotice; g.firstNotice++ {
		s.State.Delete(s.noticeKey(g, g.firstNotice))
	}
	g.notices, g.noticeAt, g.noticeSpoils = nil, 0, 0
	g.since, g.failed, g.stale, g.told = g.shown.Since, g.shown.Failed, 0, g.shown
	if lags && g.since == 0 && since <= s.settled {
		g.since, g.failed = since, failed
	} else if lags && g.since == since && stale <= s.settled {
		g.stale = stale
	}
}

func (k *task) noticeKey(g *group, number int64) []byte {
	k.key = binary.BigEndian.AppendUint64(under(k.key[:0], noticeSpace, g), uint64(number))
	return k.key
}

// publish reports a group's notices in order, as far as the safe point has passed them, and stores the rest.
func (s *sitting) publish(g *group) {
	for g.firstNotice < g.endNotice && g.noticeAt <= s.through {
		var n notice
		_ = json.Unmarshal(s.State.Get(s.noticeKey(g, g.firstNotice)), &n) // if the store has failed, the round is abandoned
		if g.noticeAt, g.noticeSpoils = n.At, n.Spoils; n.At > s.through || s.releases == 0 {
			break
		}
		s.release(g, n)
		s.State.Delete(s.noticeKey(g, g.firstNotice))
		s.releases--
		if g.firstNotice++; g.firstNotice == g.endNotice {
			g.noticeAt, g.noticeSpoils = 0, 0
		}
	}
	for _, n := range g.notices {
		if g.firstNotice == g.endNotice {
			if n.At <= s.through {
				s.release(g, n)
				continue
			}
			g.noticeAt, g.noticeSpoils = n.At, n.Spoils
		}
		stored, _ := json.Marshal(n) // its evidence has been through Marshal already
		s.State.Set(s.noticeKey(g, g.endNotice), stored)
		g.endNotice++
	}
}

func (s *sitting) release(g *group, n notice) {
	if n.Told.Since != 0 && g.shown.Since == 0 {
		s.head.Violations++
	}
	if g.shown = n.Told; n.Finding != nil {
		s.turn.Report(*n.Finding)
	}
}
