package access

import (
	"context"

	"github.com/tieout/tieout/internal/books"
)

// SeesEveryMark reports whether nothing at all is masked for the session's actor. Ask it of data that may have come from anywhere.
func SeesEveryMark(ctx context.Context, s books.Session) (sees bool, err error) {
	err = s.Read(ctx, "access.files", func(tx *books.Tx) error {
		environment := Production
		if Governing(tx) != tx.Workspace {
			environment = Development
		}
		marks, err := Marks(tx)
		if sees = len(marks) == 0; err != nil || sees {
			return err
		}
		rights, err := RightsOf(tx, tx.Actor, environment)
		for _, m := range marks {
			if m.As != Cleared && !rights.May(Sensitive, m.Thing) {
				return err
			}
		}
		sees = true
		return err
	})
	return sees && err == nil, err
}
