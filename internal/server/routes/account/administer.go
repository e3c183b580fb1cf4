package account

import (
	"net/http"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
)

// ListInput picks accounts.
type ListInput struct {
	Search string `query:"search" doc:"Text that the name holds"`
	api.Paging
}

// List returns accounts by name.
var List = api.Define(api.Route{
	ID: "list-accounts", Path: "/accounts", Area: api.Server, Needs: api.ServerAdministrator, Summary: "List the accounts",
}, func(c *api.Call, in *ListInput) (*accounts.Listing, error) {
	return c.Accounts.List(c, in.Search, in.After, in.Size())
})

// Add makes an account.
var Add = api.Define(api.Route{
	ID: "create-account", Method: http.MethodPost, Path: "/accounts", Area: api.Account, Needs: api.ServerAdministrator, Secret: true, Status: http.StatusCreated,
	Summary: "Invite a person, or add an outside system",
}, func(c *api.Call, in *With[accounts.Order]) (*accounts.Added, error) {
	return c.Accounts.Add(c, c.Who.Name, in.Body)
})

// Named is an account, in any case.
type Named struct {
	Name string `path:"name"`
}

// Get returns one account.
var Get = api.Define(api.Route{
	ID: "get-account", Path: "/accounts/{name}", Area: api.Server, Needs: api.ServerAdministrator, Summary: "Show an account",
}, func(c *api.Call, in *Named) (*accounts.Account, error) { return c.Accounts.Get(c, in.Name) })

// ChangeInput is what is to differ.
type ChangeInput struct {
	Named
	Body accounts.Change
}

// Change disables, enables, promotes or demotes.
var Change = api.Define(api.Route{
	ID: "change-account", Method: http.MethodPatch, Path: "/accounts/{name}", Area: api.Account, Needs: api.ServerAdministrator,
	Summary: "Disable or enable an account, or change whether it administers the server", About: "The last administrator stays.",
}, func(c *api.Call, in *ChangeInput) (*accounts.Account, error) {
	return c.Accounts.Change(c, c.Who.Name, in.Name, in.Body)
})

// Remove takes back an invitation.
var Remove = api.Define(api.Route{
	ID: "remove-account", Method: http.MethodDelete, Path: "/accounts/{name}", Area: api.Account, Needs: api.ServerAdministrator,
	Summary: "Remove the account of a person who has never signed in",
}, func(c *api.Call, in *Named) (*Done, error) { return &Done{}, c.Accounts.Remove(c, c.Who.Name, in.Name) })

// Reset makes a new link.
var Reset = api.Define(api.Route{
	ID: "reset-account", Method: http.MethodPost, Path: "/accounts/{name}/reset", Area: api.Account, Needs: api.ServerAdministrator, Secret: true,
	Summary: "Make a one-time link by which a person chooses a new password", About: "It replaces any earlier link or invitation.",
}, func(c *api.Call, in *Named) (*accounts.Link, error) { return c.Accounts.Reset(c, c.Who.Name, in.Name) })

// TokensInput is a page of an account's.
type TokensInput struct {
	Named
	api.Paging
}

// TokensOf lists any account's.
var TokensOf = api.Define(api.Route{
	ID: "list-account-tokens", Path: "/accounts/{name}/tokens", Area: api.Server, Needs: api.ServerAdministrator, Summary: "List an account's tokens",
}, func(c *api.Call, in *TokensInput) (*accounts.Tokens, error) { return tokensOf(c, in.Name, in.Paging) })

// TokenInput orders one for a system.
type TokenInput struct {
	Named
	Body accounts.TokenOrder
}

// MakeTokenFor is not for a person, in whose name it could then approve its maker's requests.
var MakeTokenFor = api.Define(api.Route{
	ID: "create-account-token", Method: http.MethodPost, Path: "/accounts/{name}/tokens", Area: api.Account, Needs: api.ServerAdministrator, Secret: true, Status: http.StatusCreated,
	Summary: "Make a token for an outside system",
}, func(c *api.Call, in *TokenInput) (*accounts.NewToken, error) {
	a, err := c.Accounts.Get(c, in.Name)
	if err != nil {
		return nil, err
	}
	if a.Kind != accounts.System {
		return nil, api.Refusal(http.StatusForbidden, fault.Quote(a.Name)+" is a person, and people make their own tokens", "add an account for the system")
	}
	return c.Accounts.MakeToken(c, c.Who.Name, a.Name, in.Body)
})

// RevokeInput names any account's token.
type RevokeInput struct {
	Named
	ByID
}

// RevokeTokenOf ends any account's.
var RevokeTokenOf = api.Define(api.Route{
	ID: "revoke-account-token", Method: http.MethodDelete, Path: "/accounts/{name}/tokens/{id}", Area: api.Account, Needs: api.ServerAdministrator,
	Summary: "Revoke a token of any account",
}, func(c *api.Call, in *RevokeInput) (*Done, error) {
	return &Done{}, c.Accounts.RevokeToken(c, c.Who.Name, in.Name, in.ID)
})

// LogInput picks entries.
type LogInput struct {
	Account string `query:"account" doc:"Only what was done by it or to it"`
	api.Paging
}

// Log returns the server's own.
var Log = api.Define(api.Route{
	ID: "list-server-log", Path: "/server/log", Area: api.Server, Needs: api.ServerAdministrator, Summary: "List sign-ins and changes to the server, newest first",
}, func(c *api.Call, in *LogInput) (*accounts.Log, error) {
	return c.Accounts.Log(c, in.Account, in.After, in.Size())
})
