// Package access answers who may use and see what in a workspace. The package workspace changes the rules;
// they are read here, below whatever shows a row, so that no caller can forget to mask one.
package access

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// The environments.
const (
	Development = "development"
	Production  = "production"
)

// DevelopmentSuffix makes the name of the workspace in which development's plans and settlements are recorded.
const DevelopmentSuffix = "." + Development

// Governing returns the workspace whose rules hold in a transaction.
func Governing(tx *books.Tx) string { return strings.TrimSuffix(tx.Workspace, DevelopmentSuffix) }

// Role is what a member may do.
type Role string

// The roles that stand for others. Every member is a viewer, and an administrator may do what all may.
const (
	Viewer        Role = "viewer"
	Administrator Role = "administrator"
)

// Standing is what one person is in a workspace.
type Standing struct {
	Name string
	// Open says that the workspace has no members, and so refuses nobody.
	Open  bool
	Roles []Role
}

// StandingOf takes a name in any case.
func StandingOf(tx *books.Tx, name string) (Standing, error) {
	who := Standing{Name: Fold(name)}
	err := tx.Each(`SELECT role FROM workspace_members WHERE workspace = $1 AND member = $2 ORDER BY role`, []any{Governing(tx), who.Name}, func(scan books.Scan) error {
		who.Roles = append(who.Roles, "")
		return scan((*string)(&who.Roles[len(who.Roles)-1]))
	})
	if err == nil && who.Roles == nil {
		who.Open, err = IsOpen(tx)
	}
	return who, err
}

// Has reports whether they may do what a role may.
func (s Standing) Has(role Role) bool {
	return s.Open || slices.Contains(s.Roles, role) || slices.Contains(s.Roles, Administrator) || role == Viewer && s.Roles != nil
}

// IsOpen reports whether the workspace has no members.
func IsOpen(tx *books.Tx) (bool, error) {
	some, err := tx.Get(`SELECT 1 FROM workspace_members WHERE workspace = $1 LIMIT 1`, []any{Governing(tx)}, new(int))
	return !some && err == nil, err
}

// Privilege is what a grant allows. None includes another.
type Privilege string

// The privileges. An administrator has the first two on everything.
const (
	Read      Privilege = "read"
	Write     Privilege = "write"
	Sensitive Privilege = "sensitive"
)

// RolePrefix starts a grantee that is a role.
const RolePrefix = "role:"

// Grant is one privilege of a member, or of a role as in role:developer.
type Grant struct {
	To        string    `json:"to"`
	Privilege Privilege `json:"privilege"`
	// On is a pattern, as in "table dw.*" or "plan payments".
	On string `json:"on"`
	// Environment is "" for both.
	Environment string `json:"environment,omitempty"`
}

// covers matches a connection and a table apart, so that *.orders is only the warehouse's. A lone * is every table.
func (g Grant) covers(thing string) bool {
	pattern, isTable := strings.CutPrefix(g.On, TablePrefix)
	name, ofTable := strings.CutPrefix(thing, TablePrefix)
	if !isTable || !ofTable || pattern == "*" {
		return Fits(g.On, thing)
	}
	wantedConnection, pattern := SplitConnection(pattern)
	connection, name := SplitConnection(name)
	return Fits(wantedConnection, connection) && Fits(pattern, name)
}

// Grants returns all those of the workspace.
func Grants(tx *books.Tx) ([]Grant, error) { return readGrants(tx, "") }

func readGrants(tx *books.Tx, and string, args ...any) (grants []Grant, err error) {
	grants = []Grant{}
	err = tx.Each(`SELECT grantee, privilege, pattern, environment FROM workspace_grants WHERE workspace = $1 `+and+` ORDER BY 1, 3, 2, 4`,
		append([]any{Governing(tx)}, args...), func(scan books.Scan) error {
			grants = append(grants, Grant{})
			g := &grants[len(grants)-1]
			return scan(&g.To, (*string)(&g.Privilege), &g.On, &g.Environment)
		})
	return grants, err
}

// Rights are one person's, in one environment.
type Rights struct {
	Standing
	grants []Grant
}

// RightsOf returns them as they are now.
func RightsOf(tx *books.Tx, name, environment string) (r Rights, err error) {
	if r.Standing, err = StandingOf(tx, name); err != nil || r.Roles == nil {
		return r, err
	}
	r.grants, err = readGrants(tx, `AND environment IN ('', $2) AND (grantee = $3 OR grantee LIKE '`+RolePrefix+`%')`, environment, r.Name)
	r.grants = slices.DeleteFunc(r.grants, func(g Grant) bool {
		role, toRole := strings.CutPrefix(g.To, RolePrefix)
		return toRole && Role(role) != Viewer && !slices.Contains(r.Roles, Role(role))
	})
	return r, err
}

// May takes a thing as Thing spells it.
func (r Rights) May(p Privilege, thing string) bool {
	return r.Open || p != Sensitive && r.Has(Administrator) ||
		slices.ContainsFunc(r.grants, func(g Grant) bool { return g.Privilege == p && g.covers(thing) })
}

// Sees reports whether they may see a column that has values of some marked ones. The grant must be
// on each of those, or whoever had it on one table could copy any other there.
func (r Rights) Sees(marked []Mark) bool {
	return !slices.ContainsFunc(marked, func(m Mark) bool { return !r.May(Sensitive, m.Thing) })
}
