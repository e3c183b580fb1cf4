package status

import (
	"context"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
)

const stopped state.Note[lastWord] = "stopped"

// lastWord is when progress had last been written as a watch was stopped. Any other progress is of a later start.
type lastWord struct {
	Written int64 `json:"written"`
}

// NoteStop is for the only process of a watch, once its rounds have ended. It spares others the wait for its silence.
func NoteStop(ctx context.Context, b *board.Board) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	w, err := b.Bus.Claim(ctx, string(stopped))
	if err != nil {
		return err
	}
	defer w.Close()
	if err := b.Bus.Sync(ctx); err != nil {
		return err
	}
	p, err := board.Progressed.Copy(b.View, "")
	if err != nil {
		return err
	}
	var batch bus.Batch
	stopped.Put(&batch, "", &lastWord{p.Written})
	return w.Commit(ctx, &batch)
}
