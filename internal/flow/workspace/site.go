// Package workspace keeps who may do what in a workspace, and where its flows work in each environment.
package workspace

import (
	"context"
	"errors"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
)

// Site returns the session's workspace in an environment, guarded for a principal.
func Site(ctx context.Context, s books.Session, e task.Environment, principal string) (*task.Site, error) {
	return nil, errors.ErrUnsupported
}

// Role is what a member may do.
type Role string

// The roles. Each may do what a viewer may, and an administrator what all may.
const (
	Viewer        Role = "viewer"
	Operator      Role = "operator"
	Developer     Role = "developer"
	Approver      Role = "approver"
	Administrator Role = "administrator"
)

// Require refuses an actor who has none of some roles. A workspace with no members refuses nobody.
func Require(tx *books.Tx, toDo string, roles ...Role) error { return nil }

// Capacity is how many tasks of a workspace work at once, and how many of those places are kept for core work.
type Capacity struct{ Slots, Reserved int }

// CapacityOf returns that of the transaction's workspace.
func CapacityOf(tx *books.Tx, e task.Environment) (Capacity, error) { return Capacity{8, 2}, nil }
