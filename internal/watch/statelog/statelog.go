// Package statelog lets one commit on the watch's bus decide a round for every partition's store.
//
// A partition first makes the round's writes durable in a log. The commit names where they are, and only
// then does the store take them. So a store is never ahead of the bus, and the log has what it lacks.
package statelog

import (
	"context"
	"errors"
	"slices"

	"github.com/tieout/tieout/internal/watch/store"
)

// ErrLost is among the causes of an error if a log no longer has what a store lacks.
var ErrLost = errors.New("state is missing")

// Log is one partition's, for one attempt at running rounds.
type Log interface {
	// Recover brings the store to the end of a history.
	Recover(ctx context.Context, h *History) error
	// Append makes the store's writes durable, as those of a round, and returns the extent for that round's commit.
	// If the log starts before the round named by renew, it sets about doing without that part.
	Append(ctx context.Context, round, renew int64) (Extent, error)
	// Settle commits the store, once the round that was last appended has been committed.
	Settle(ctx context.Context) error
}

// History is committed with every round.
type History struct {
	ID      uint64   `json:"id"`
	Extents []Extent `json:"extents"` // by partition
	// Eras tell the entries that were committed from those that abandoned attempts left, or still write.
	Eras []Era `json:"eras,omitempty"`
}

// Era is the rounds that one attempt committed, from one on. It tried none of them twice.
type Era struct {
	Attempt uint64 `json:"attempt"`
	From    int64  `json:"from"`
}

// Extent is the part of a log that counts.
type Extent struct {
	// Round is the last that wrote. The rest is for Kafka.
	Round int64 `json:"round,omitempty"`
	// The entries from Start up to the offset End make the whole state.
	Start Place `json:"start,omitzero"`
	End   int64 `json:"end,omitempty"`
	// Bytes have been appended since Start, and Size is the state's when it was last swept.
	Bytes int64  `json:"bytes,omitempty"`
	Size  int64  `json:"size,omitempty"`
	Sweep *Sweep `json:"sweep,omitempty"`
}

// Place is where an entry starts.
type Place struct {
	Round  int64 `json:"round"`
	Offset int64 `json:"offset"`
}

// Sweep is a copying of the whole state into the log, a piece with each round. Once it ends, the log can start where it did.
type Sweep struct {
	Start Place  `json:"start"`
	Next  []byte `json:"next"`
	Bytes int64  `json:"bytes"`
	Size  int64  `json:"size"`
}

// mostEras keeps a history short where a partition is seldom written to and the watch is often restarted.
const mostEras = 32

// Renew returns the round before which logs should not start.
func (h *History) Renew() int64 {
	if len(h.Eras) <= mostEras {
		return 0
	}
	return h.Eras[len(h.Eras)-1].From
}

// Add takes in a round, with the extents of all partitions.
func (h *History) Add(attempt uint64, round int64, extents map[int]Extent) {
	oldest := round
	for i, e := range extents {
		if h.Extents[i] = e; e.Start.Round > 0 {
			oldest = min(oldest, e.Start.Round)
		}
	}
	if len(h.Eras) == 0 || h.Eras[len(h.Eras)-1].Attempt != attempt {
		h.Eras = append(h.Eras, Era{attempt, round})
	}
	for len(h.Eras) > 1 && h.Eras[1].From <= oldest {
		h.Eras = h.Eras[1:]
	}
}

func (h *History) committed(attempt uint64, round int64) bool {
	for _, era := range slices.Backward(h.Eras) {
		if era.From <= round {
			return era.Attempt == attempt
		}
	}
	return false
}

// adopt returns a store's stamp. It first empties one that is of another history, or that usable refuses.
func adopt(s *store.Store, h *History, usable func(store.Stamp) bool) (store.Stamp, error) {
	stamp, err := s.Stamp()
	if err != nil || stamp.History == h.ID && usable(stamp) {
		return stamp, err
	}
	stamp = store.Stamp{History: h.ID}
	s.Clear()
	return stamp, s.CommitAs(stamp, true)
}
