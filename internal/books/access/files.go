package access

import (
	"context"

	"github.com/tieout/tieout/internal/books"
)

// MayHaveFiles reports whether none of a plan's fields is masked for the session's actor. Its result folders, and the
// papers of a settlement that draws on it, have every value in the clear, so ask this before handing one over. It checks no role.
func MayHaveFiles(ctx context.Context, s books.Session, plan string) (may bool, err error) {
	err = s.Read(ctx, "access.files", func(tx *books.Tx) error {
		hidden, err := NewVeils(tx).Hidden(plan)
		may = len(hidden) == 0
		return err
	})
	return may && err == nil, err
}
