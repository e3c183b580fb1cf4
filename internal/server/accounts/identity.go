// Package accounts knows who is at the other end of a request: by a password, an identity provider or a token.
//
// The books hold no secret, only its hash. An account's name is its actor, and is never given to anyone else once it has been used.
package accounts

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
)

// Workspace has the log of what is done to the server as a whole. Only its administrators can open it.
const Workspace = ".server"

// Identity is someone who has proved who they are.
type Identity struct {
	// Name is their actor in the books.
	Name string `json:"name"`
	// ServerAdministrator may manage accounts, workspaces, and what the server reaches.
	ServerAdministrator bool `json:"server_administrator"`
	// Token is nil for a browser's session.
	Token *Scope `json:"token,omitempty"`

	digest string // of their credential
}

// Scope is what a token is limited to. It never allows more than its owner's roles do.
type Scope struct {
	// Workspace is "" for all of its owner's.
	Workspace string `json:"workspace,omitempty"`
	// Scopes are as "breaks:read", "files:write" or "*:read". To write includes to read.
	Scopes []string `json:"scopes"`
}

// Covers reports whether the token may read or write an area of the API.
func (s *Scope) Covers(area string, write bool) bool {
	has := func(level string) bool {
		return slices.Contains(s.Scopes, area+level) || slices.Contains(s.Scopes, "*"+level)
	}
	return has(":write") || !write && has(":read")
}

// Identify returns nil for a request that proves nothing. It is one read by key, and waits for no writer.
func (s *Service) Identify(r *http.Request) (who *Identity, err error) {
	kind, secret := kindSession, cookieOf(r, SessionCookie)
	// Any other Authorization is that of a proxy in front.
	if words := strings.Fields(r.Header.Get("Authorization")); len(words) == 2 && strings.EqualFold(words[0], "Bearer") && strings.HasPrefix(words[1], TokenPrefix) {
		kind, secret = kindToken, words[1]
	}
	if secret == "" {
		return nil, nil
	}
	err = s.read(r.Context(), "accounts.identify", func(tx *books.Tx) error {
		c, administrator, err := s.find(tx, secret, kind)
		if c == nil {
			return err
		}
		who = &Identity{Name: c.account, ServerAdministrator: administrator, digest: c.digest}
		if kind == kindToken {
			who.Token = new(c.scope())
		}
		if tx.Now.Sub(time.Unix(c.used, 0)) >= noteEvery {
			s.notes.use(c.digest, tx.Now.Unix())
		}
		return nil
	})
	return who, err
}
