package statelog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"

	"github.com/tieout/tieout/internal/watch/group"
	"github.com/tieout/tieout/internal/watch/store"
)

// Topic is a log in Kafka, from which any process can rebuild the store. So the store itself need not sync.
type Topic struct {
	Term      *group.Term
	Attempt   uint64
	Partition int
	Store     *store.Store
	// Slack is the bytes by which the log may outgrow twice the state before it is swept.
	Slack int64
	Log   *slog.Logger

	history           uint64
	settled, appended Extent
	trimmed           int64
}

// topicHead starts an entry. A piece of a sweep follows, as it was before the round, and then the round's writes.
type topicHead struct {
	Format           uint8
	History, Attempt uint64
	Round, Previous  int64
	Swept            int64
}

// Recover is part of Log.
func (t *Topic) Recover(ctx context.Context, h *History) error {
	want := h.Extents[t.Partition]
	t.history, t.settled, t.appended = h.ID, want, want
	stamp, err := adopt(t.Store, h, func(s store.Stamp) bool {
		return s.Round == want.Round || s.Round < want.Round && s.Round >= want.Start.Round
	})
	if err != nil || stamp.Round == want.Round {
		return err
	}
	if stamp.Round == 0 {
		stamp.Offset = want.Start.Offset
		t.Log.Info("rebuilding state from Kafka", "partition", t.Partition, "bytes", want.Bytes)
	}
	err = t.Term.Replay(ctx, t.Partition, stamp.Offset, want.End, func(entry []byte, end int64) error {
		var head topicHead
		n, err := binary.Decode(entry, binary.BigEndian, &head)
		if err != nil || head.History != h.ID || head.Round > want.Round || !h.committed(head.Attempt, head.Round) {
			return nil
		}
		follows := head.Previous == stamp.Round || stamp.Round == 0 && head.Round == want.Start.Round
		if !follows || head.Format != format || head.Swept < 0 || head.Swept > int64(len(entry)-n) {
			return group.ErrGone
		}
		t.Store.Redo(entry[n:][:head.Swept])
		t.Store.Redo(entry[n:][head.Swept:])
		stamp.Round, stamp.Offset = head.Round, end
		return t.Store.CommitAs(stamp, false)
	})
	if errors.Is(err, group.ErrGone) || err == nil && stamp.Round != want.Round {
		return fmt.Errorf("%w: partition %d of the topic %s lacks what follows offset %d", ErrLost, t.Partition, t.Term.StateTopic, stamp.Offset)
	}
	return err
}

// Append is part of Log.
func (t *Topic) Append(ctx context.Context, round, renew int64) (Extent, error) {
	e, writes := t.settled, t.Store.Writes()
	var sweep Sweep
	if e.Sweep != nil {
		sweep = *e.Sweep
	}
	var swept []byte
	if e.Sweep != nil || e.Bytes > 2*e.Size+t.Slack || e.Round > 0 && e.Start.Round < renew {
		// It must outrun the writes, which may all be of new keys ahead of it.
		var err error
		if swept, sweep.Next, err = t.Store.Sweep(sweep.Next, max(2*len(writes), int(t.Slack/256))); err != nil {
			return e, err
		}
	} else if writes == nil {
		return e, nil
	}
	head, _ := binary.Append(nil, binary.BigEndian, topicHead{format, t.history, t.Attempt, round, e.Round, int64(len(swept))}) // its size is fixed
	first, end, err := t.Term.Append(ctx, t.Partition, head, swept, writes)
	size := int64(len(head) + len(swept) + len(writes))
	if e.Round == 0 {
		e.Start = Place{round, first}
	}
	if e.Round, e.End, e.Bytes = round, end, e.Bytes+size; swept != nil {
		if e.Sweep == nil {
			sweep.Start = Place{round, first}
		}
		sweep.Bytes, sweep.Size = sweep.Bytes+size, sweep.Size+int64(len(swept))
		if e.Sweep = &sweep; sweep.Next == nil {
			e.Start, e.Bytes, e.Size, e.Sweep = sweep.Start, sweep.Bytes, sweep.Size, nil
		}
	}
	t.appended = e
	return e, err
}

// Settle is part of Log.
func (t *Topic) Settle(ctx context.Context) error {
	if t.appended.Round == t.settled.Round {
		return nil
	}
	t.settled = t.appended
	if start := t.settled.Start.Offset; start > t.trimmed {
		t.trimmed = start
		if err := t.Term.Trim(ctx, t.Partition, start); err != nil && ctx.Err() == nil {
			t.Log.Warn("the state's log could not be trimmed, and grows until it can", "cause", err)
		}
	}
	return t.Store.CommitAs(store.Stamp{History: t.history, Round: t.settled.Round, Offset: t.settled.End}, false)
}
