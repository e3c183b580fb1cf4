package accounts

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

const (
	sessionIdle = 4 * time.Hour
	sessionLife = 24 * time.Hour
	// mostHeld bounds each kind of an account's credentials.
	mostHeld = 100
)

// Session is one browser that is signed in.
type Session struct {
	ID      string `json:"id"`
	Browser string `json:"browser,omitempty" doc:"What it says it is"`
	Address string `json:"address,omitempty" doc:"From where it signed in"`
	Created string `json:"created"`
	Used    string `json:"used" doc:"When it last was, to within a minute"`
	Current bool   `json:"current" doc:"Whether this request is its own"`
}

func openSession(tx *books.Tx, c *credential, by string) (secret string, err error) {
	c.kind, c.used = kindSession, tx.Now.Unix()
	if secret, err = issueAmongFew(tx, c, sessionLife); err != nil {
		return "", err
	}
	if _, err := tx.Exec(`UPDATE accounts SET signed_in = $2 WHERE name = $1`, c.account, c.used); err != nil {
		return "", err
	}
	return secret, record(tx, "account.sign_in", c.account, detail{"by": by, "address": c.address, "browser": c.label})
}

// issueAmongFew makes room by ending the oldest of its kind.
func issueAmongFew(tx *books.Tx, c *credential, life time.Duration) (string, error) {
	if _, err := tx.Exec(`DELETE FROM credentials WHERE account = $1 AND kind = $2 AND digest NOT IN
		(SELECT digest FROM credentials WHERE account = $1 AND kind = $2 ORDER BY created DESC LIMIT $3)`, c.account, c.kind, mostHeld-1); err != nil {
		return "", err
	}
	return c.issue(tx, life)
}

// Sessions returns someone's own.
func (s *Service) Sessions(ctx context.Context, who *Identity) (all []Session, err error) {
	err = s.read(ctx, "accounts.sessions", func(tx *books.Tx) error {
		held, err := s.held(tx, who.Name, kindSession)
		for _, c := range held {
			if !c.lapsed(tx.Now) {
				all = append(all, Session{c.id, c.label, c.address, stamp(c.created), stamp(c.used), c.digest == who.digest})
			}
		}
		return err
	})
	return all, err
}

// EndSession ends one of someone's own.
func (s *Service) EndSession(ctx context.Context, who *Identity, id string) error {
	return s.write(ctx, who.Name, "accounts.end-session", func(tx *books.Tx) error {
		if n, err := tx.Exec(`DELETE FROM credentials WHERE account = $1 AND kind = $2 AND id = $3`, who.Name, kindSession, fold(id)); n == 0 {
			return cmp.Or(err, error(&fault.Error{Problem: "you have no session " + fault.Quote(id), Mend: "it may have ended already", Cause: fault.ErrMissing}))
		}
		return record(tx, "account.end_sessions", who.Name, detail{"sessions": 1})
	})
}

// EndOtherSessions leaves someone only the one that they are using.
func (s *Service) EndOtherSessions(ctx context.Context, who *Identity) error {
	return s.write(ctx, who.Name, "accounts.end-sessions", func(tx *books.Tx) error {
		n, err := withdraw(tx, who.Name, who.digest, kindSession)
		if n == 0 {
			return err
		}
		return record(tx, "account.end_sessions", who.Name, detail{"sessions": n})
	})
}

// browserOf keeps just enough of a User-Agent for its owner to know it. Each browser also claims to be those after it.
func browserOf(agent string) string {
	var names []string
	for _, signs := range [][][2]string{
		{{"Edg", "Edge"}, {"Firefox/", "Firefox"}, {"Chrome/", "Chrome"}, {"CriOS/", "Chrome"}, {"Safari/", "Safari"}, {"curl/", "curl"}},
		{{"Windows", "Windows"}, {"Android", "Android"}, {"iPhone", "iPhone"}, {"iPad", "iPad"}, {"Mac OS", "macOS"}, {"Linux", "Linux"}},
	} {
		for _, sign := range signs {
			if strings.Contains(agent, sign[0]) {
				names = append(names, sign[1])
				break
			}
		}
	}
	return strings.Join(names, " · ")
}
