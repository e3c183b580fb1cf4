package accounts

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
)

// TokenPrefix starts every token, so that a scanner can find one that has leaked. Its ID comes next.
const TokenPrefix = "tieout_"

// The life of a token, in days.
const (
	UsualTokenDays = 90
	MostTokenDays  = 730
)

// TokenOrder is for a new token.
type TokenOrder struct {
	Label     string   `json:"label" doc:"What it is for"`
	Scopes    []string `json:"scopes,omitempty" doc:"At least one AREA:read or AREA:write, where an area is an operation's tag, or * for all. To write includes to read"`
	Workspace string   `json:"workspace,omitempty" doc:"The only one in which it works. By default, all of its owner's"`
	Days      int      `json:"days,omitempty" doc:"Until it expires: 90 by default, and 730 at most"`
}

// Token is all that is known of one after it is made.
type Token struct {
	ID      string `json:"id" doc:"What follows tieout_ in the token"`
	Account string `json:"account"`
	Label   string `json:"label"`
	Scope
	Created string `json:"created"`
	Used    string `json:"used,omitempty" doc:"When it last was, to within a minute"`
	Expires string `json:"expires"`
	Expired bool   `json:"expired"`
}

// NewToken has the only copy of its secret.
type NewToken struct {
	Token
	Secret string `json:"secret" doc:"To be sent as Authorization: Bearer. It is not shown again"`
}

// WriteText prints the secret alone, for a script to take.
func (t *NewToken) WriteText(w io.Writer) error {
	_, err := fmt.Fprintln(w, t.Secret)
	return err
}

func (c *credential) token(now time.Time) Token {
	return Token{c.id, c.account, c.label, c.scope(), stamp(c.created), stamp(c.used), stamp(c.expires), c.lapsed(now)}
}

// MakeToken makes one for an account. Whether the actor may is the caller's to decide.
func (s *Service) MakeToken(ctx context.Context, actor, name string, o TokenOrder) (made *NewToken, err error) {
	o.Label, o.Workspace, o.Days = strings.TrimSpace(o.Label), strings.TrimSpace(o.Workspace), cmp.Or(o.Days, UsualTokenDays)
	if o.Days < 1 || o.Days > MostTokenDays {
		return nil, &fault.Error{Problem: fmt.Sprintf("a token cannot last %d days", o.Days), Mend: fmt.Sprintf("give 1 to %d", MostTokenDays)}
	}
	scopes, err := s.parseScopes(o.Scopes)
	if err = cmp.Or(books.CheckName("a token's label", o.Label), err); err != nil {
		return nil, err
	}
	err = s.write(ctx, actor, "accounts.make-token", func(tx *books.Tx) error {
		a, err := named(tx, name)
		if err == nil {
			err = s.mayHaveToken(tx, a, o.Workspace)
		}
		if err != nil {
			return err
		}
		c := &credential{kind: kindToken, account: a.Name, label: o.Label, scopes: strings.Join(scopes, " "), onlyIn: o.Workspace}
		secret, err := c.issue(tx, time.Duration(o.Days)*24*time.Hour)
		if err != nil {
			return err
		}
		made = &NewToken{c.token(tx.Now), secret}
		return record(tx, "account.token.make", a.Name, detail{"id": c.id, "label": c.label, "scopes": scopes, "workspace": c.onlyIn, "expires": made.Expires})
	})
	return made, err
}

func (s *Service) parseScopes(given []string) (scopes []string, err error) {
	mend := "give AREA:read or AREA:write, where AREA is * or one of " + strings.Join(s.options.Areas, ", ")
	for _, scope := range given {
		area, level, _ := strings.Cut(access.Fold(scope), ":")
		if area != "*" && !slices.Contains(s.options.Areas, area) || level != "read" && level != "write" {
			return nil, &fault.Error{Problem: "there is no scope " + fault.Quote(scope), Mend: mend}
		}
		scopes = append(scopes, area+":"+level)
	}
	if scopes == nil {
		return nil, &fault.Error{Problem: "a token needs at least one scope", Mend: mend}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes), nil
}

func (s *Service) mayHaveToken(tx *books.Tx, a *Account, workspace string) error {
	if a.State != Active {
		return conflict("the account "+fault.Quote(a.Name)+" is "+a.State, "only an active one can have a token")
	}
	if held, err := s.held(tx, a.Name, kindToken); err != nil || len(held) >= mostHeld {
		return cmp.Or(err, conflict(fmt.Sprintf("an account can have %d tokens", mostHeld), "revoke some that have expired or are not used"))
	}
	if workspace == "" || slices.ContainsFunc(a.Workspaces, func(m Membership) bool { return m.Workspace == workspace }) {
		return nil
	}
	// A system may get its token before its role, and an administrator needs no role where there are no members.
	known, err := tx.Get(`SELECT 1 FROM workspaces WHERE workspace = $1`, []any{books.Storable(workspace)}, new(int))
	known = workspace == books.DefaultWorkspace || known && workspace != Workspace && !strings.HasSuffix(workspace, access.DevelopmentSuffix)
	if err != nil || known && (a.Kind == System || a.ServerAdministrator) {
		return err
	}
	return &fault.Error{Problem: fault.Quote(a.Name) + " is not a member of a workspace " + fault.Quote(workspace), Mend: "check its name, or leave it out"}
}

// Tokens is a page of one account's.
type Tokens struct {
	Tokens []Token `json:"tokens"`
	Next   string  `json:"next,omitempty"`
}

// Tokens returns all of an account's, with those that have expired.
func (s *Service) Tokens(ctx context.Context, name string) (*Tokens, error) {
	all := &Tokens{Tokens: []Token{}}
	return all, s.read(ctx, "accounts.tokens", func(tx *books.Tx) error {
		a, err := named(tx, name)
		if err != nil {
			return err
		}
		held, err := s.held(tx, a.Name, kindToken)
		for _, c := range held {
			all.Tokens = append(all.Tokens, c.token(tx.Now))
		}
		return err
	})
}

// WriteText prints a table.
func (t *Tokens) WriteText(w io.Writer) error {
	var text figures.Text
	var rows [][]string
	for _, one := range t.Tokens {
		rows = append(rows, []string{one.ID, one.Label, strings.Join(one.Scopes, " "), cmp.Or(one.Workspace, "all"), cmp.Or(one.Used, "never"), one.Expires})
	}
	if rows == nil {
		text.Line("The account has no tokens.")
	} else {
		text.Table([]string{"ID", "Label", "Scopes", "Workspace", "Last used", "Expires"}, rows)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// RevokeToken ends one at once.
func (s *Service) RevokeToken(ctx context.Context, actor, name, id string) error {
	name, id = fold(name), fold(id)
	return s.write(ctx, actor, "accounts.revoke-token", func(tx *books.Tx) error {
		var digest, label string
		if found, err := tx.Get(`SELECT digest, label FROM credentials WHERE account = $1 AND kind = $2 AND id = $3`, []any{name, kindToken, id}, &digest, &label); !found {
			// What was given is not repeated, since it may be the token itself.
			return cmp.Or(err, error(&fault.Error{Problem: fault.Quote(name) + " has no token of that ID", Mend: "see the list of its tokens", Cause: fault.ErrMissing}))
		}
		if _, err := tx.Exec(`DELETE FROM credentials WHERE digest = $1`, digest); err != nil {
			return err
		}
		return record(tx, "account.token.revoke", name, detail{"id": id, "label": label})
	})
}
