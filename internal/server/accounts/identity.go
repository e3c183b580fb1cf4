// Package accounts knows who is at the other end of a request: by a password, an identity provider or a token.
package accounts

import (
	"net/http"
	"slices"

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

// Service keeps the accounts of some books.
type Service struct {
	Books *books.Books
	// Placeholder stands in for sessions and tokens until there are any.
	Placeholder func(*http.Request) *Identity
}

// Identify returns nil for a request that proves nothing.
func (s *Service) Identify(r *http.Request) (*Identity, error) {
	if s.Placeholder == nil {
		return nil, nil
	}
	return s.Placeholder(r), nil
}
