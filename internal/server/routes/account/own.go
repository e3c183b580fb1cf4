package account

import (
	"net/http"

	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
)

// Me is the caller.
type Me struct {
	accounts.Identity
	Workspaces []accounts.Membership `json:"workspaces" doc:"Those that the caller may enter"`
}

var me = api.Define(api.Route{
	ID: "get-me", Path: "/me", Area: api.Identity, Needs: api.SignedIn,
	Summary: "Tell who is calling, and their roles in each workspace", About: "Any token may ask, whatever its scopes.",
}, func(c *api.Call, _ *api.None) (*Me, error) {
	a, err := c.Accounts.Get(c, c.Who.Name)
	if err != nil {
		return nil, err
	}
	theirs, err := c.Workspaces()
	return &Me{*c.Who, a.RolesIn(theirs)}, err
})

// OwnAccount is the caller's.
type OwnAccount struct {
	accounts.Account
	Administrators []string `json:"administrators" doc:"Those of the server, who can be asked for help"`
}

// Own returns the caller's account, with all the workspaces that they may enter.
var Own = api.Define(api.Route{
	ID: "get-own-account", Path: "/account", Area: api.Account, Needs: api.SignedIn, Summary: "Show your account",
}, func(c *api.Call, _ *api.None) (*OwnAccount, error) {
	a, err := c.Accounts.Get(c, c.Who.Name)
	if err != nil {
		return nil, err
	}
	theirs, err := c.Workspaces()
	if err != nil {
		return nil, err
	}
	a.Workspaces = a.RolesIn(theirs)
	administrators, err := c.Accounts.Administrators(c)
	return &OwnAccount{*a, administrators}, err
})

// CurrentPassword is asked for again before the ways into an account change.
type CurrentPassword struct {
	Current string `json:"current" format:"password" doc:"Your password as it is now"`
}

// PasswordChange replaces one.
type PasswordChange struct {
	CurrentPassword
	Password string `json:"password" format:"password" doc:"12 to 256 characters"`
}

// ChangePassword sets the caller's.
var ChangePassword = api.Define(api.Route{
	ID: "change-password", Method: http.MethodPut, Path: "/account/password", Area: api.Account, Needs: api.SignedIn, Secret: true, MostBytes: small,
	Summary: "Change your password, and end your other sessions",
}, func(c *api.Call, in *With[PasswordChange]) (*Done, error) {
	return &Done{}, explain(c, c.Accounts.ChangePassword(c, visit(c), c.Who, in.Body.Current, in.Body.Password))
})

// Connect adds the identity provider to the caller's account.
var Connect = api.Define(api.Route{
	ID: "connect-provider", Method: http.MethodPost, Path: "/account/provider", Area: api.Account, Needs: api.SignedIn, Secret: true, MostBytes: small,
	Summary: "Begin to connect your account to your identity at the provider",
}, func(c *api.Call, in *With[CurrentPassword]) (*Destination, error) {
	to, err := c.Accounts.Connect(c, visit(c), c.Who, in.Body.Current, "/account")
	return &Destination{to}, explain(c, err)
})

// SessionList is a page of the caller's, oldest first.
type SessionList struct {
	Sessions []accounts.Session `json:"sessions"`
	Next     string             `json:"next,omitempty"`
}

// Sessions lists the caller's.
var Sessions = api.Define(api.Route{
	ID: "list-sessions", Path: "/account/sessions", Area: api.Account, Needs: api.SignedIn, Summary: "List the browsers in which you are signed in",
}, func(c *api.Call, in *api.Paging) (*SessionList, error) {
	all, err := c.Accounts.Sessions(c, c.Who)
	page, next := api.Cut(all, *in, func(s accounts.Session) string { return s.Created + s.ID })
	return &SessionList{page, next}, err
})

// ByID names a session or a token.
type ByID struct {
	ID string `path:"id"`
}

// EndSession signs one browser out.
var EndSession = api.Define(api.Route{
	ID: "end-session", Method: http.MethodDelete, Path: "/account/sessions/{id}", Area: api.Account, Needs: api.SignedIn, Summary: "End one of your sessions",
}, func(c *api.Call, in *ByID) (*Done, error) { return &Done{}, c.Accounts.EndSession(c, c.Who, in.ID) })

// EndOtherSessions signs all others out.
var EndOtherSessions = api.Define(api.Route{
	ID: "end-other-sessions", Method: http.MethodDelete, Path: "/account/sessions", Area: api.Account, Needs: api.SignedIn, Summary: "End all your sessions but this one",
}, func(c *api.Call, _ *api.None) (*Done, error) { return &Done{}, c.Accounts.EndOtherSessions(c, c.Who) })

func tokensOf(c *api.Call, name string, at api.Paging) (*accounts.Tokens, error) {
	all, err := c.Accounts.Tokens(c, name)
	all.Tokens, all.Next = api.Cut(all.Tokens, at, func(t accounts.Token) string { return t.Created + t.ID })
	return all, err
}

// Tokens lists the caller's.
var Tokens = api.Define(api.Route{
	ID: "list-tokens", Path: "/account/tokens", Area: api.Account, Needs: api.SignedIn, Summary: "List your tokens",
}, func(c *api.Call, in *api.Paging) (*accounts.Tokens, error) { return tokensOf(c, c.Who.Name, *in) })

// MakeToken makes one for the caller.
var MakeToken = api.Define(api.Route{
	ID: "create-token", Method: http.MethodPost, Path: "/account/tokens", Area: api.Account, Needs: api.SignedIn, Secret: true, MostBytes: small, Status: http.StatusCreated,
	Summary: "Make a token that acts as you, within its scopes",
}, func(c *api.Call, in *With[accounts.TokenOrder]) (*accounts.NewToken, error) {
	return c.Accounts.MakeToken(c, c.Who.Name, c.Who.Name, in.Body)
})

// RevokeToken ends one of the caller's.
var RevokeToken = api.Define(api.Route{
	ID: "revoke-token", Method: http.MethodDelete, Path: "/account/tokens/{id}", Area: api.Account, Needs: api.SignedIn, Summary: "Revoke one of your tokens",
}, func(c *api.Call, in *ByID) (*Done, error) {
	return &Done{}, c.Accounts.RevokeToken(c, c.Who.Name, c.Who.Name, in.ID)
})
