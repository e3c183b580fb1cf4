package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// Privilege is what a grant allows. None includes another.
type Privilege string

// The privileges. An administrator has the first two on everything.
const (
	Read      Privilege = "read"
	Write     Privilege = "write"
	Sensitive Privilege = "sensitive"
)

// How a grantee names a role, and how a thing's name starts.
const (
	rolePrefix  = "role:"
	tablePrefix = "table "
	planPrefix  = "plan "
)

// Grant is one privilege of a member, or of a role as in role:developer.
type Grant struct {
	To        string    `json:"to"`
	Privilege Privilege `json:"privilege"`
	// On is a pattern, as in "table dw.*" or "plan payments".
	On string `json:"on"`
	// Environment is "" for both.
	Environment task.Environment `json:"environment,omitempty"`
}

// Granting names grants as people type them.
type Granting struct {
	To, Privileges, Tables, Plans []string
	Environment                   string
}

// covers matches a connection and a table apart, so that *.orders is only the warehouse's. A lone * is every table.
func (g Grant) covers(thing string) bool {
	pattern, isTable := strings.CutPrefix(g.On, tablePrefix)
	name, ofTable := strings.CutPrefix(thing, tablePrefix)
	if !isTable || !ofTable || pattern == "*" {
		return fits(g.On, thing)
	}
	wantedConnection, pattern := splitConnection(pattern)
	connection, name := splitConnection(name)
	return fits(wantedConnection, connection) && fits(pattern, name)
}

func splitConnection(table string) (connection, rest string) {
	if connection, rest, named := strings.Cut(table, ":"); named {
		return connection, rest
	}
	return task.Warehouse, table
}

// rights are one person's, in one environment.
type rights struct {
	standing
	grants []Grant
}

func rightsOf(tx *books.Tx, name string, e task.Environment) (r rights, err error) {
	if r.standing, err = standingOf(tx, name); err != nil || r.roles == nil {
		return r, err
	}
	r.grants, err = readGrants(tx, `AND environment IN ('', $2) AND (grantee = $3 OR grantee LIKE '`+rolePrefix+`%')`, string(e), r.name)
	r.grants = slices.DeleteFunc(r.grants, func(g Grant) bool {
		role, toRole := strings.CutPrefix(g.To, rolePrefix)
		return toRole && Role(role) != Viewer && !slices.Contains(r.roles, Role(role))
	})
	return r, err
}

func (r rights) may(p Privilege, thing string) bool {
	return r.open || p != Sensitive && r.has(Administrator) ||
		slices.ContainsFunc(r.grants, func(g Grant) bool { return g.Privilege == p && g.covers(thing) })
}

func readGrants(tx *books.Tx, and string, args ...any) (grants []Grant, err error) {
	grants = []Grant{}
	err = tx.Each(`SELECT grantee, privilege, pattern, environment FROM workspace_grants WHERE workspace = $1 `+and+` ORDER BY 1, 3, 2, 4`,
		append([]any{governing(tx)}, args...), func(scan books.Scan) error {
			grants = append(grants, Grant{})
			g := &grants[len(grants)-1]
			return scan(&g.To, (*string)(&g.Privilege), &g.On, (*string)(&g.Environment))
		})
	return grants, err
}

// GrantTo adds grants.
func GrantTo(ctx context.Context, s books.Session, g Granting) (*Change, error) {
	return g.apply(ctx, s, "workspace.grant", func(tx *books.Tx, row []any) (int64, error) {
		return tx.Exec(`INSERT INTO workspace_grants (workspace, grantee, privilege, pattern, environment) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, row...)
	}, "granted")
}

// Revoke removes grants as they were made. With no environment it removes those for one too.
func Revoke(ctx context.Context, s books.Session, g Granting) (*Change, error) {
	change, err := g.apply(ctx, s, "workspace.revoke", func(tx *books.Tx, row []any) (int64, error) {
		return tx.Exec(`DELETE FROM workspace_grants WHERE workspace = $1 AND grantee = $2 AND privilege = $3 AND pattern = $4 AND $5 IN ('', environment)`, row...)
	}, "revoked")
	if err == nil && !change.Changed { // the privilege may well come from another, and must not seem to be gone
		return nil, &fault.Error{Problem: "there is no such grant", Mend: "name it as tieout workspace grants shows it; a pattern cannot be revoked in part"}
	}
	return change, err
}

func (g Granting) apply(ctx context.Context, s books.Session, action string, do func(*books.Tx, []any) (int64, error), done string) (*Change, error) {
	change := new(Change)
	return change, administer(ctx, s, action, "change grants", func(tx *books.Tx) error {
		grants, err := g.spelt(tx)
		if err != nil {
			return err
		}
		var lines []string
		for _, one := range grants {
			n, err := do(tx, []any{tx.Workspace, one.To, string(one.Privilege), one.On, string(one.Environment)})
			if err == nil && n > 0 {
				err = change.log(tx, action, one.To, one)
			}
			if lines = append(lines, fmt.Sprintf("%s: %s on %s is %s", one.To, one.Privilege, one.On, done)); err != nil {
				return err
			}
		}
		change.Summary = strings.Join(lines, "\n")
		return change.noteIfOpen(tx)
	})
}

// spelt returns every combination, as the books hold it.
func (g Granting) spelt(tx *books.Tx) (grants []Grant, err error) {
	var e task.Environment
	if g.Environment != "" {
		if e, err = ParseEnvironment(g.Environment); err != nil {
			return nil, err
		}
	}
	var patterns []string
	for _, table := range g.Tables {
		pattern, err := tableName(table)
		if patterns = append(patterns, tablePrefix+pattern); err != nil {
			return nil, err
		}
	}
	for _, plan := range g.Plans {
		patterns = append(patterns, planPrefix+fold(plan))
		if err := books.CheckName("a plan", fold(plan)); err != nil {
			return nil, err
		}
	}
	for _, to := range g.To {
		if to, err = grantee(tx, to); err != nil {
			return nil, err
		}
		for _, word := range g.Privileges {
			privilege, err := oneOf("privilege", word, []Privilege{Read, Write, Sensitive})
			if err != nil {
				return nil, err
			}
			if privilege != Sensitive && g.Plans != nil {
				return nil, &fault.Error{Problem: "a plan has no privilege " + string(privilege), Mend: "only sensitive is granted on plans"}
			}
			for _, pattern := range patterns {
				grants = append(grants, Grant{to, privilege, pattern, e})
			}
		}
	}
	if grants == nil {
		err = &fault.Error{Problem: "a grant needs a privilege, a table or a plan, and a member or a role", Mend: "write it as in: grant read 'dw.*' --to role:developer"}
	}
	return grants, err
}

func grantee(tx *books.Tx, typed string) (string, error) {
	if word, isRole := strings.CutPrefix(fold(typed), rolePrefix); isRole {
		role, err := oneOf("role", word, allRoles)
		return rolePrefix + string(role), err
	}
	who, err := standingOf(tx, typed)
	if err != nil || who.roles != nil {
		return who.name, err
	}
	mend := "add them with tieout workspace members add"
	if role, err := oneOf("role", typed, allRoles); err == nil {
		mend = "for the role, write " + rolePrefix + string(role)
	}
	return "", &fault.Error{Problem: fault.Quote(typed) + " is not a member of the workspace", Mend: mend}
}

// tableName spells a table, or a pattern of them, as grants and marks hold it. Those heed no case, so that none is slipped by quoting.
func tableName(typed string) (string, error) {
	connection, name := splitConnection(strings.NewReplacer(`"`, "", "`", "").Replace(fold(typed)))
	if connection == task.Warehouse && !strings.Contains(name, ".") && name != "*" {
		name = "main." + name
	}
	parts := strings.Split(name, ".")
	if connection == "" || len(parts) > 2 || slices.Contains(parts, "") || books.CheckName("", name) != nil {
		return "", &fault.Error{Problem: fault.Quote(typed) + " does not name a table", Mend: "write it as dw.daily, or with its connection as shop:public.orders"}
	}
	if connection == task.Warehouse && (name != "*" || fold(typed) == "*") {
		return name, nil
	}
	return connectionName(connection) + ":" + name, nil
}

// connectionName is the same for all the spellings that lead to one connection.
func connectionName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '*' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(unicode.ToUpper(r))
		}
		return '_'
	}, name)
}

// nameOf spells a thing as grants and marks hold it.
func nameOf(t task.Thing) string {
	if t.Table.Name == "" {
		return fold(t.String())
	}
	t.Table.Connection = connectionName(cmp.Or(t.Table.Connection, task.Warehouse))
	return fold(t.String())
}
