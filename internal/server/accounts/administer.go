package accounts

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

// Order is for a new account.
type Order struct {
	Name                string `json:"name" doc:"Their actor in the books, for good. A workspace's member of this name keeps their roles"`
	Kind                string `json:"kind,omitempty" enum:"person,system" doc:"A person by default. A system cannot sign in, and has only tokens"`
	ServerAdministrator bool   `json:"server_administrator,omitempty"`
}

// Added is a new account.
type Added struct {
	Account    *Account `json:"account"`
	Invitation *Link    `json:"invitation,omitempty" doc:"For a person. It is not shown again"`
}

// WriteText prints what is to be passed on.
func (a *Added) WriteText(w io.Writer) error {
	if err := a.Account.WriteText(w); err != nil || a.Invitation == nil {
		return err
	}
	fmt.Fprintln(w)
	return a.Invitation.WriteText(w)
}

// Add makes an account, and for a person their invitation.
func (s *Service) Add(ctx context.Context, actor string, o Order) (*Added, error) {
	added := new(Added)
	return added, s.write(ctx, actor, "accounts.add", func(tx *books.Tx) (err error) {
		if added.Account, err = create(tx, o); err == nil && added.Account.Kind == Person {
			added.Invitation, err = s.newLink(tx, added.Account)
		}
		return err
	})
}

func create(tx *books.Tx, o Order) (*Account, error) {
	name, kind := fold(o.Name), cmp.Or(o.Kind, Person)
	if err := checkName(name); err != nil {
		return nil, err
	}
	if err := checkFree(tx, name); err != nil {
		return nil, err
	}
	if _, err := tx.Exec(`INSERT INTO accounts (workspace, name, skeleton, kind, password, issuer, subject, administrator, disabled, created, signed_in)
		VALUES ($1, $2, $3, $4, '', '', '', $5, 0, $6, 0)`, Workspace, name, skeleton(name), kind, bit(o.ServerAdministrator), tx.Now.Unix()); err != nil {
		return nil, err
	}
	if err := record(tx, "account.add", name, detail{"kind": kind, "server_administrator": o.ServerAdministrator}); err != nil {
		return nil, err
	}
	return named(tx, name)
}

// Change is to an account. What is nil stays as it is.
type Change struct {
	Disabled            *bool `json:"disabled,omitempty" doc:"Disabling ends its sessions, tokens and links, which enabling does not bring back"`
	ServerAdministrator *bool `json:"server_administrator,omitempty"`
}

// Change refuses to leave the server with nobody to administer it.
func (s *Service) Change(ctx context.Context, actor, name string, c Change) (a *Account, err error) {
	err = s.write(ctx, actor, "accounts.change", func(tx *books.Tx) error {
		if a, err = named(tx, name); err != nil {
			return err
		}
		if err := c.apply(tx, a.Name); err != nil {
			return err
		}
		if a.ServerAdministrator && a.Kind == Person && a.State == Active {
			if some, err := tx.Get(`SELECT 1 FROM accounts WHERE `+administering, nil, new(int)); !some {
				return cmp.Or(err, conflict(fault.Quote(a.Name)+" is the server's last administrator", "first make an administrator of someone else who has signed in"))
			}
		}
		a, err = named(tx, name)
		return err
	})
	return a, err
}

func (c Change) apply(tx *books.Tx, name string) error {
	set := func(column string, to *bool, off, on string) error {
		if to == nil {
			return nil
		}
		if n, err := tx.Exec(`UPDATE accounts SET `+column+` = $2 WHERE name = $1 AND `+column+` <> $2`, name, bit(*to)); n == 0 {
			return err
		}
		return record(tx, []string{off, on}[bit(*to)], name, nil)
	}
	disabled := c.Disabled != nil && *c.Disabled
	if disabled || c.ServerAdministrator != nil && !*c.ServerAdministrator { // a link that they kept would be a way back
		if _, err := tx.Exec(`DELETE FROM credentials WHERE kind = $1 AND label = $2 AND EXISTS (SELECT 1 FROM accounts WHERE name = $2 AND administrator = 1 AND disabled = 0)`,
			kindLink, name); err != nil {
			return err
		}
	}
	if disabled {
		if _, err := tx.Exec(`DELETE FROM credentials WHERE account = $1`, name); err != nil {
			return err
		}
	}
	if err := set("administrator", c.ServerAdministrator, "account.demote", "account.promote"); err != nil {
		return err
	}
	return set("disabled", c.Disabled, "account.enable", "account.disable")
}

// Remove takes back an invitation with its account. One that may have acted stays for good, so that its name means one person.
func (s *Service) Remove(ctx context.Context, actor, name string) error {
	return s.write(ctx, actor, "accounts.remove", func(tx *books.Tx) error {
		a, err := named(tx, name)
		if err != nil {
			return err
		}
		if a.Kind == System || a.SignedIn != "" {
			return conflict("the books may name "+fault.Quote(a.Name)+", so the account has to stay", "disable it instead")
		}
		for _, statement := range []string{`DELETE FROM credentials WHERE account = $1`, `DELETE FROM accounts WHERE name = $1`} {
			if _, err := tx.Exec(statement, a.Name); err != nil {
				return err
			}
		}
		return record(tx, "account.remove", a.Name, nil)
	})
}

// Enrol makes accounts that have no password, and returns the secret of a session for each name. It is for
// tests and demonstrations, which cannot wait for people. The first name is a server administrator's, or "".
func (s *Service) Enrol(ctx context.Context, administrator string, others ...string) (map[string]string, error) {
	sessions := map[string]string{}
	return sessions, s.write(ctx, serverActor, "accounts.enrol", func(tx *books.Tx) error {
		for i, name := range append([]string{administrator}, others...) {
			if name == "" {
				continue
			}
			a, err := create(tx, Order{Name: name, ServerAdministrator: i == 0})
			if err == nil {
				sessions[name], err = openSession(tx, &credential{account: a.Name}, "enrolment")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
