package sink

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/tieout/tieout/internal/stream/bus"
)

// Progress is how far a sink has got.
type Progress struct {
	Position bus.Position     `json:"position,omitempty"`
	Safe     map[string]int64 `json:"safe,omitempty"`
	// Own is whatever else the sink must find again.
	Own json.RawMessage `json:"own,omitempty"`
}

// Advance takes in the position and the safe points of a batch.
func (p *Progress) Advance(position bus.Position, safe map[string]int64) {
	if p.Position = position; p.Safe == nil {
		p.Safe = map[string]int64{}
	}
	maps.Copy(p.Safe, safe)
}

// Bookmark keeps a sink's progress in the bus's notes, for a sink that cannot keep it beside its effect.
type Bookmark struct {
	Progress
	key    string
	writer bus.Writer
}

func bookmarkKey(sink string) string { return "bookmark/" + sink }

// ClaimBookmark takes a sink's bookmark from any earlier owner.
func ClaimBookmark(ctx context.Context, b bus.Bus, sink string) (*Bookmark, error) {
	writer, err := b.Claim(ctx, bookmarkKey(sink))
	if err != nil {
		return nil, err
	}
	progress, err := Bookmarked(b, sink)
	if err != nil {
		writer.Close()
		return nil, err
	}
	return &Bookmark{Progress: progress, key: bookmarkKey(sink), writer: writer}, nil
}

// Bookmarked returns what a sink's bookmark last held.
func Bookmarked(b bus.Bus, sink string) (p Progress, err error) {
	if note := b.Notes().Get(bookmarkKey(sink)); note != nil {
		if err := json.Unmarshal(note, &p); err != nil {
			return p, fmt.Errorf("the bookmark of sink %s cannot be read: %w", sink, err)
		}
	}
	return p, nil
}

// Save stores the progress, or fails with bus.ErrFenced.
func (b *Bookmark) Save(ctx context.Context) error {
	note, err := json.Marshal(b.Progress)
	if err != nil {
		return err
	}
	return b.writer.Commit(ctx, &bus.Batch{Notes: map[string][]byte{b.key: note}})
}

// Close may be called on nil.
func (b *Bookmark) Close() {
	if b != nil {
		b.writer.Close()
	}
}
