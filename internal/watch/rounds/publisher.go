package rounds

import (
	"context"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
)

// pulse is the longest that progress goes unpublished.
const pulse = 750 * time.Millisecond

// publisher is the one writer of rounds. Between them it shows that the watch is alive.
type publisher struct {
	mu       sync.Mutex
	writer   bus.Writer
	progress *board.Progress
	due      *time.Timer
}

// claim fences any earlier leader.
func (a *attempt) claim(ctx context.Context) (*publisher, error) {
	w, err := a.Bus.Claim(ctx, name)
	if err != nil {
		return nil, err
	}
	p := &publisher{writer: w, due: time.NewTimer(pulse)}
	if p.progress, err = board.Progressed.Copy(a.View, ""); err != nil {
		w.Close()
		return nil, stop{err}
	}
	a.running.Go(func() { a.fail(p.beat(ctx, a.wake)) })
	return p, nil
}

func (p *publisher) beat(ctx context.Context, wake func()) (err error) {
	for err == nil {
		select {
		case <-p.due.C:
			p.mu.Lock()
			err = p.write(ctx, &bus.Batch{})
			p.mu.Unlock()
			wake() // to look again at what only the capture's notes tell
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writer.Close()
	return err
}

func (p *publisher) write(ctx context.Context, batch *bus.Batch) error {
	p.progress.Written = time.Now().UnixMicro()
	board.Progressed.Put(batch, "", p.progress)
	defer p.due.Reset(pulse)
	return p.writer.Commit(ctx, batch)
}

// commit decides a round. If it fails, so does every later write.
func (p *publisher) commit(ctx context.Context, batch *bus.Batch, c *checkpoint, all *outcome) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.progress
	now.Round, now.Through, now.Checked, now.Changes, now.Why, now.Figures = c.Round, c.Through, c.Checked, c.Changes, all.Why, all.Figures
	now.Emitted, now.Undecided, now.Reported = c.EmitAt, c.Undecided, c.Reported
	checkpoints.Put(batch, "", c)
	return p.write(ctx, batch)
}

// through is that of the last round that was committed.
func (p *publisher) through() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.progress.Through
}

// explain says what keeps rounds from starting.
func (p *publisher) explain(why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.Why = why
}

func (p *publisher) read(points map[string]state.Point) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.Tables = points
}

func (p *publisher) seat(peers []peer, partitions int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.Why, p.progress.Owners = "the state is being opened", make([]string, partitions)
	for _, peer := range peers {
		for _, i := range peer.Partitions {
			p.progress.Owners[i] = peer.Owner
		}
	}
}
