package accounts

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
)

// The kinds of account. A system cannot sign in, and has only tokens.
const (
	Person = "person"
	System = "system"
)

// The states of an account.
const (
	Invited  = "invited"
	Active   = "active"
	Disabled = "disabled"
)

// Account is a person or an outside system.
type Account struct {
	Name                string       `json:"name"`
	Kind                string       `json:"kind" enum:"person,system"`
	State               string       `json:"state" enum:"invited,active,disabled"`
	ServerAdministrator bool         `json:"server_administrator"`
	HasPassword         bool         `json:"has_password"`
	Issuer              string       `json:"issuer,omitempty" doc:"The identity provider at which they sign in"`
	Created             string       `json:"created"`
	SignedIn            string       `json:"signed_in,omitempty" doc:"When they last did"`
	Workspaces          []Membership `json:"workspaces"`

	password string // its hash
}

// Membership is what someone is in a workspace.
type Membership struct {
	Workspace string   `json:"workspace"`
	Roles     []string `json:"roles"`
}

func readAccounts(tx *books.Tx, rest string, args ...any) (all []*Account, err error) {
	all = []*Account{}
	err = tx.Each(`SELECT name, kind, password, issuer, administrator, disabled, created, signed_in FROM accounts `+rest, args, func(scan books.Scan) error {
		a := &Account{State: Active, Workspaces: []Membership{}}
		var disabled bool
		var created, signedIn int64
		err := scan(&a.Name, &a.Kind, &a.password, &a.Issuer, &a.ServerAdministrator, &disabled, &created, &signedIn)
		if a.HasPassword, a.Created, a.SignedIn = a.password != "", stamp(created), stamp(signedIn); disabled {
			a.State = Disabled
		} else if a.Kind == Person && signedIn == 0 {
			a.State = Invited
		}
		all = append(all, a)
		return err
	})
	return all, err
}

func named(tx *books.Tx, name string) (*Account, error) {
	found, err := readAccounts(tx, `WHERE name = $1`, fold(name))
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, error(&fault.Error{Problem: "there is no account " + fault.Quote(name), Mend: "see the list of accounts", Cause: fault.ErrMissing}))
	}
	return found[0], addMemberships(tx, found)
}

// addMemberships takes accounts in the order of their names.
func addMemberships(tx *books.Tx, to []*Account) error {
	if len(to) == 0 {
		return nil
	}
	byName := map[string]*Account{}
	for _, a := range to {
		byName[a.Name] = a
	}
	return tx.Each(`SELECT member, workspace, role FROM workspace_members WHERE member BETWEEN $1 AND $2 ORDER BY workspace, role`, []any{to[0].Name, to[len(to)-1].Name}, func(scan books.Scan) error {
		var member, workspace, role string
		err := scan(&member, &workspace, &role)
		if a := byName[member]; a != nil {
			if len(a.Workspaces) == 0 || a.Workspaces[len(a.Workspaces)-1].Workspace != workspace {
				a.Workspaces = append(a.Workspaces, Membership{Workspace: workspace})
			}
			last := &a.Workspaces[len(a.Workspaces)-1]
			last.Roles = append(last.Roles, role)
		}
		return err
	})
}

// Get takes a name in any case.
func (s *Service) Get(ctx context.Context, name string) (a *Account, err error) {
	err = s.read(ctx, "accounts.get", func(tx *books.Tx) error {
		a, err = named(tx, name)
		return err
	})
	return a, err
}

// RolesIn returns what someone is in workspaces that they may enter. In one that has no members, they are its administrator.
func (a *Account) RolesIn(workspaces []string) []Membership {
	all := make([]Membership, len(workspaces))
	for i, name := range workspaces {
		all[i] = Membership{name, []string{string(access.Administrator)}}
		for _, m := range a.Workspaces {
			if m.Workspace == name {
				all[i] = m
			}
		}
	}
	return all
}

// Listing is a page of accounts, by name.
type Listing struct {
	Accounts []*Account `json:"accounts"`
	Next     string     `json:"next,omitempty"`
}

// List returns up to most of those after a name, and with some text in theirs.
func (s *Service) List(ctx context.Context, holding, after string, most int) (*Listing, error) {
	l := new(Listing)
	return l, s.read(ctx, "accounts.list", func(tx *books.Tx) (err error) {
		l.Accounts, err = readAccounts(tx, `WHERE name > $1 AND ($2 = '' OR replace(name, $2, '') <> name) ORDER BY name LIMIT $3`, fold(after), fold(holding), int64(most)+1)
		if len(l.Accounts) > most {
			l.Accounts, l.Next = l.Accounts[:most], l.Accounts[most-1].Name
		}
		return cmp.Or(err, addMemberships(tx, l.Accounts))
	})
}

// Administrators returns the people who can administer the server today.
func (s *Service) Administrators(ctx context.Context) (names []string, err error) {
	err = s.read(ctx, "accounts.administrators", func(tx *books.Tx) error {
		all, err := readAccounts(tx, `WHERE `+administering+` ORDER BY name`)
		for _, a := range all {
			names = append(names, a.Name)
		}
		return err
	})
	return names, err
}

// administering leaves out systems, and those who may never take up their invitation.
const administering = `administrator = 1 AND disabled = 0 AND signed_in <> 0`

// WriteText prints a table.
func (l *Listing) WriteText(w io.Writer) error {
	var text figures.Text
	var rows [][]string
	for _, a := range l.Accounts {
		kind, places := a.Kind, []string{}
		if a.ServerAdministrator {
			kind += ", server administrator"
		}
		for _, m := range a.Workspaces {
			places = append(places, m.Workspace+" ("+strings.Join(m.Roles, ", ")+")")
		}
		rows = append(rows, []string{a.Name, kind, a.State, a.SignedIn, strings.Join(places, "; ")})
	}
	if rows == nil {
		text.Line("There are no accounts. tieout serve prints a link that makes the first.")
	} else {
		text.Table([]string{"Name", "Kind", "State", "Last sign-in", "Workspaces"}, rows)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// WriteText prints its line of the table.
func (a *Account) WriteText(w io.Writer) error {
	return (&Listing{Accounts: []*Account{a}}).WriteText(w)
}
