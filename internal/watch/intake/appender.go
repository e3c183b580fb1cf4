package intake

import (
	"context"
	"fmt"
	"net"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
)

// appender commits the posts of one process. Those that arrive during one commit share the next.
type appender struct {
	*board.Board
	queue  chan post
	ended  chan struct{}
	writer bus.Writer
}

type post struct {
	record bus.Record
	local  net.Addr
	stored chan error
}

func startAppender(ctx context.Context, b *board.Board) *appender {
	a := &appender{Board: b, queue: make(chan post), ended: make(chan struct{})}
	go a.run(ctx)
	return a
}

func (a *appender) wait() { <-a.ended }

// add returns nil only once the record is durable.
func (a *appender) add(ctx context.Context, local net.Addr, r bus.Record) error {
	p := post{r, local, make(chan error, 1)}
	select {
	case a.queue <- p:
	case <-a.ended:
		return bus.ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case err := <-p.stored:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (a *appender) run(ctx context.Context) {
	defer close(a.ended)
	defer a.hangUp()
	for {
		var group []post
		select {
		case p := <-a.queue:
			group = append(group, p)
		case <-ctx.Done():
			return
		}
		for size, more := len(group[0].record.Value), true; more && size < commitBytes; {
			select {
			case p := <-a.queue:
				group, size = append(group, p), size+len(p.record.Value)
			default:
				more = false
			}
		}
		err := a.commit(ctx, group)
		if err != nil && ctx.Err() == nil {
			a.Log.Warn("posts could not be stored", "cause", err)
			a.hangUp()
		}
		for _, p := range group {
			p.stored <- err
		}
	}
}

func (a *appender) commit(ctx context.Context, group []post) (err error) {
	if a.writer == nil {
		// A process that is started again has the same name, and so ends the commit that its last run left open.
		host, _ := os.Hostname()
		if a.writer, err = a.Bus.Claim(ctx, fmt.Sprintf("posts/%016x", xxh3.HashString(fmt.Sprint(host, group[0].local)))); err != nil {
			return err
		}
	}
	var batch bus.Batch
	for _, p := range group {
		batch.Records = append(batch.Records, p.record)
	}
	return a.writer.Commit(ctx, &batch)
}

func (a *appender) hangUp() {
	if a.writer != nil {
		a.writer.Close()
		a.writer = nil
	}
}
