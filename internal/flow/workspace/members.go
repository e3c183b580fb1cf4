package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
)

// Role is what a member may do.
type Role = access.Role

// The roles. Each may do what a viewer may, and an administrator what all may.
const (
	Viewer             = access.Viewer
	Operator      Role = "operator"
	Developer     Role = "developer"
	Approver      Role = "approver"
	Administrator      = access.Administrator
)

var allRoles = []Role{Viewer, Operator, Developer, Approver, Administrator}

// openNote is said wherever somebody might take an open workspace for a guarded one.
const openNote = "This workspace has no members, so everybody may do everything, and nothing is masked. Add the first with tieout workspace members add."

// Member is a person, whose name is the same in any case.
type Member struct {
	Name  string `json:"name"`
	Roles []Role `json:"roles"`
}

// IsOpen reports whether the workspace has no members, and so refuses nobody.
func IsOpen(tx *books.Tx) (bool, error) { return access.IsOpen(tx) }

// Require refuses an actor who has none of some roles. A workspace with no members refuses nobody. ToDo is as in "release a flow".
func Require(tx *books.Tx, toDo string, roles ...Role) error {
	who, err := access.StandingOf(tx, tx.Actor)
	if roles == nil {
		roles = []Role{Viewer}
	}
	switch {
	case err != nil || slices.ContainsFunc(roles, who.Has) || tx.Ctx.Value(overseerKey{}) != nil:
		return err
	case who.Roles == nil:
		return &fault.Error{
			Problem: fmt.Sprintf("%s is not a member of the workspace %s, and cannot %s", fault.Quote(tx.Actor), fault.Quote(access.Governing(tx)), toDo),
			Mend:    "ask an administrator to run tieout workspace members add", Cause: ErrForbidden,
		}
	}
	return &fault.Error{
		Problem: fmt.Sprintf("%s needs the role %s to %s, and has only %s", fault.Quote(tx.Actor), joined(roles, " or "), toDo, joined(who.Roles, " and ")),
		Mend:    "ask an administrator of the workspace for it", Cause: ErrForbidden,
	}
}

func joined[T ~string](words []T, between string) string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = string(w)
	}
	return strings.Join(all, between)
}

// oneOf finds a word as people type it, even by its first letters.
func oneOf[T ~string](what, word string, known []T) (T, error) {
	for _, k := range known {
		if w := access.Fold(word); w == string(k)+"s" || len(w) >= 3 && strings.HasPrefix(string(k), w) {
			return k, nil
		}
	}
	return "", &fault.Error{Problem: fmt.Sprintf("there is no %s %s", what, fault.Quote(word)), Mend: "choose among " + joined(known, ", ")}
}

// administer runs a change that is for administrators.
func administer(ctx context.Context, s books.Session, operation, toDo string, do func(*books.Tx) error) error {
	if err := ownRules(s.Workspace); err != nil {
		return err
	}
	return s.Write(ctx, operation, func(tx *books.Tx) error {
		if err := Require(tx, toDo, Administrator); err != nil {
			return err
		}
		return do(tx)
	})
}

// AddMember gives a person roles, beside any that they have. The first member also becomes an administrator.
func AddMember(ctx context.Context, s books.Session, name string, roles ...string) (*Change, error) {
	const action = "workspace.member.add"
	if err := books.CheckName("a member", access.Fold(name)); err != nil {
		return nil, err
	}
	if strings.HasPrefix(access.Fold(name), access.RolePrefix) {
		return nil, &fault.Error{Problem: "a member's name cannot start with " + access.RolePrefix, Mend: "that is how a grant names a role"}
	}
	given, err := parseRoles(roles)
	if err != nil {
		return nil, err
	}
	change := new(Change)
	return change, administer(ctx, s, action, "add members", func(tx *books.Tx) error {
		who, err := access.StandingOf(tx, name)
		if err != nil {
			return err
		}
		if who.Open {
			given = append(given, Administrator)
			change.Notes = append(change.Notes, "As the first member, "+who.Name+" is an administrator. From now on only members may work here, and only with their grants.")
		} else if given == nil && who.Roles == nil {
			given = []Role{Viewer}
		}
		return change.setRoles(tx, action, who, append(given, who.Roles...))
	})
}

// RemoveMember takes some roles from a person, or else all. With the last go the grants that name them.
func RemoveMember(ctx context.Context, s books.Session, name string, roles ...string) (*Change, error) {
	const action = "workspace.member.remove"
	taken, err := parseRoles(roles)
	if err != nil {
		return nil, err
	}
	change := new(Change)
	return change, administer(ctx, s, action, "remove members", func(tx *books.Tx) error {
		who, err := access.StandingOf(tx, name)
		if err != nil || who.Roles == nil {
			return cmp.Or(err, noMember(name))
		}
		left := slices.DeleteFunc(slices.Clone(who.Roles), func(r Role) bool { return taken == nil || slices.Contains(taken, r) })
		if err := change.setRoles(tx, action, who, left); err != nil {
			return err
		}
		if err := checkAdministered(tx, name); err != nil {
			return err
		}
		if len(left) == 0 {
			_, err = tx.Exec(`DELETE FROM workspace_grants WHERE workspace = $1 AND grantee = $2`, tx.Workspace, who.Name)
			change.Notes = append(change.Notes, "Flows that "+who.Name+" submitted can no longer use tables, until a member submits them again.")
		}
		return err
	})
}

// SetRoles gives a member just some roles, and with none makes them a viewer.
func SetRoles(ctx context.Context, s books.Session, name string, roles ...string) (*Change, error) {
	const action = "workspace.member.set"
	given, err := parseRoles(roles)
	if err != nil {
		return nil, err
	}
	if given == nil {
		given = []Role{Viewer}
	}
	change := new(Change)
	return change, administer(ctx, s, action, "change roles", func(tx *books.Tx) error {
		who, err := access.StandingOf(tx, name)
		if err != nil || who.Roles == nil {
			return cmp.Or(err, noMember(name))
		}
		if err := change.setRoles(tx, action, who, given); err != nil {
			return err
		}
		return checkAdministered(tx, name)
	})
}

// checkAdministered refuses a change to someone's roles that has left no administrator.
func checkAdministered(tx *books.Tx, name string) error {
	if some, err := tx.Get(`SELECT 1 FROM workspace_members WHERE workspace = $1 AND role = $2`, []any{tx.Workspace, string(Administrator)}, new(int)); err != nil || some {
		return err
	}
	return &fault.Error{Problem: fault.Quote(name) + " is the last administrator of the workspace", Mend: "make another member one first"}
}

func noMember(name string) error {
	return &fault.Error{Problem: fault.Quote(name) + " is not a member of the workspace", Mend: "see tieout workspace members", Cause: fault.ErrMissing}
}

func parseRoles(words []string) (roles []Role, err error) {
	for _, word := range words {
		role, err := oneOf("role", word, allRoles)
		if err != nil {
			return nil, err
		}
		roles = append(roles, role)
	}
	return roles, nil
}

func (c *Change) setRoles(tx *books.Tx, action string, who access.Standing, roles []Role) error {
	slices.Sort(roles)
	roles = slices.Compact(roles)
	if c.Summary = who.Name + " is " + cmp.Or(joined(roles, " and "), "no longer a member"); slices.Equal(roles, who.Roles) {
		return nil
	}
	if _, err := tx.Exec(`DELETE FROM workspace_members WHERE workspace = $1 AND member = $2`, tx.Workspace, who.Name); err != nil {
		return err
	}
	var values []any
	for _, role := range roles {
		values = append(values, tx.Workspace, who.Name, string(role))
	}
	if err := tx.Put(`workspace_members (workspace, member, role)`, "", values); err != nil {
		return err
	}
	return c.log(tx, action, who.Name, map[string]any{"before": who.Roles, "roles": roles})
}

func readMembers(tx *books.Tx) (members []Member, err error) {
	members = []Member{}
	err = tx.Each(`SELECT member, role FROM workspace_members WHERE workspace = $1 ORDER BY member, role`, []any{access.Governing(tx)}, func(scan books.Scan) error {
		var name, role string
		err := scan(&name, &role)
		if len(members) == 0 || members[len(members)-1].Name != name {
			members = append(members, Member{Name: name})
		}
		last := &members[len(members)-1]
		last.Roles = append(last.Roles, Role(role))
		return err
	})
	return members, err
}
