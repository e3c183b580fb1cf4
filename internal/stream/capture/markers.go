package capture

import (
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// mostAnswers is how many commands may be waiting on a source at once.
const mostAnswers = 16

// prepareMarker does all that may wait or fail, and returns the rest, if any, to be done as the position moves.
func (s *session) prepareMarker(m *state.Marker) (_ func() error, err error) {
	if m.Act == state.Beat && m.ID == s.id && len(s.at.Partial) > 0 {
		// All that was committed before this connection has been read by now.
		for id := range s.at.Partial {
			return nil, source.Stopped(fmt.Sprintf("some of transaction %s was published, and this server's log does not have it", id), source.Resync(s.spec.Name))
		}
	}
	// A command's marker must not pass a table that was made before it, nor a chunk's what has made its rows stale.
	if spared := m.Act == state.Beat || m.Act == state.Chunk && !s.unlisted; !spared || time.Now().After(s.nextListing) {
		if err := s.list(); err != nil {
			return nil, err
		}
	}
	if err := s.obeyReloads(); err != nil {
		return nil, err
	}
	s.startSnapshots()
	var effect func() error
	early := false
	switch m.Act {
	case state.Beat:
		return nil, nil
	case state.Chunk:
		if m.ID != s.id {
			return nil, nil
		}
		return s.prepareChunk()
	case state.Ping:
		effect = nothing
	case state.Retire:
		effect = func() error { return s.retire(m) }
		if early = m.Place != nil && !m.Clear && shard.AnyDue(s.holding, *m.Place); early {
			s.Log.Warn("not retired yet, since a snapshot is being taken", "mend", "unless tieout capture retire is still waiting, run it again")
			effect = nothing
		}
	case state.Expect, state.Give, state.Take, state.Unmute:
		if effect, err = s.prepareMove(m); err != nil {
			return nil, err
		}
	default:
		return nil, s.strangeMarker(string(m.Act))
	}
	return func() error {
		if err := effect(); err != nil {
			return err
		}
		answers := s.at.Answers[max(0, len(s.at.Answers)-mostAnswers+1):]
		s.at.Answers, s.out.hurried = append(answers, state.Answer{Marker: m.ID, Time: s.txn.time, Early: early}), true
		return nil
	}, nil
}

func nothing() error { return nil }

// retire ends the publishing of some shards, or of the whole source. All that came before is in the same commit, or an earlier one.
func (s *session) retire(m *state.Marker) error {
	if m.Place == nil {
		return s.strangeMarker(string(m.Act))
	}
	for to := range s.allShards {
		if !m.Place.Holds(to.Name) {
			continue
		}
		if m.Clear && to.table != nil {
			s.clear(to)
		}
		to.Retired, to.shape, s.out.holding = true, nil, true
	}
	s.at.Retired = m.Place.Name == source.Name{}
	return nil
}
