package record

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/books"
)

// mostIdle is how long PostgreSQL lets a recorder's transaction stand still. A paused process then loses the books to its successor.
const mostIdle = 30 * time.Second

// patience is how long the duty waits for its turn in the books before it says so.
var patience = 15 * time.Second

// inTurn writes, and shows a long wait as a trouble. It keeps its place in the queue, since a run may rightly take that long.
func (r *recorder) inTurn(ctx context.Context, do func(*books.Tx) error) error {
	told := make(chan struct{})
	slow := time.AfterFunc(patience, func() {
		defer close(told)
		r.NoteTrouble(ctx, Name, fmt.Errorf("another process has been writing to %s for over %s; if it is suspended, resume it or end it", r.session.String(), patience))
	})
	wasSlow := sync.OnceValue(func() bool { return !slow.Stop() })
	err := r.session.Write(ctx, "watch.record", func(tx *books.Tx) error {
		wasSlow()
		return do(tx)
	})
	if wasSlow() {
		if <-told; err == nil {
			r.NoteTrouble(ctx, Name, nil)
		}
	}
	return err
}
