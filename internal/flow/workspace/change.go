package workspace

import (
	"errors"

	"github.com/tieout/tieout/internal/books"
)

// ErrForbidden is the cause of every refusal for want of a role or a grant.
var ErrForbidden = errors.New("forbidden")

// Change is what an operation has done. To repeat one changes nothing.
type Change struct {
	Changed bool     `json:"changed"`
	Summary string   `json:"summary"`
	Notes   []string `json:"notes,omitempty"`
}

func (c *Change) log(tx *books.Tx, action, subject string, detail any) error {
	c.Changed = true
	_, err := tx.Log(action, subject, detail)
	return err
}

func (c *Change) noteIfOpen(tx *books.Tx) error {
	open, err := IsOpen(tx)
	if open {
		c.Notes = append(c.Notes, openNote)
	}
	return err
}
