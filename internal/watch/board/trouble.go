package board

import (
	"context"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

// NoteTrouble logs why a duty cannot go on, or with nil that it can, and tells the other parts. It does neither if that is no news.
func (b *Board) NoteTrouble(ctx context.Context, duty string, cause error) {
	was, _ := Duties.Get(b.View, duty) // one that cannot be read is replaced
	batch := bus.Batch{Notes: map[string][]byte{string(Duties) + duty: nil}}
	switch {
	case cause == nil && was == nil, cause != nil && was != nil && was.Problem == cause.Error():
		return
	case cause == nil:
		b.Log.Info("working again", "work", duty)
	default:
		b.Log.Warn("interrupted, and trying again", "work", duty, "cause", cause)
		now := Trouble{Problem: cause.Error(), Since: time.Now().UnixMicro()}
		if was != nil {
			now.Since = was.Since
		}
		Duties.Put(&batch, duty, &now)
	}
	err := b.commitAs(ctx, string(Duties)+duty, &batch)
	if err == nil { // or the next call might go by what was there before
		err = b.Bus.Sync(ctx)
	}
	if err != nil && ctx.Err() == nil {
		b.Log.Debug("the trouble could not be noted", "work", duty, "cause", err)
	}
}

// KeepTroubles removes the troubles of all work that the file no longer has, which nobody else would.
func (b *Board) KeepTroubles(ctx context.Context, isPresent func(duty string) bool) error {
	if err := b.Bus.Sync(ctx); err != nil {
		return err
	}
	gone := bus.Batch{Notes: map[string][]byte{}}
	for duty := range b.Bus.Notes().Under(string(Duties)) {
		if !isPresent(duty) {
			gone.Notes[string(Duties)+duty] = nil
		}
	}
	if len(gone.Notes) == 0 {
		return nil
	}
	return b.commitAs(ctx, "duties", &gone)
}

func (b *Board) commitAs(ctx context.Context, writer string, batch *bus.Batch) error {
	w, err := b.claim(ctx, writer)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.Commit(ctx, batch)
}
