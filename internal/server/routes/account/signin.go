package account

import (
	"net/http"

	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
)

// SignInOptions are what the page for signing in has to know.
type SignInOptions struct {
	Provider    string `json:"provider,omitempty" doc:"The name of the identity provider, if there is one"`
	AwaitsSetUp bool   `json:"awaits_set_up" doc:"Whether the server has no administrator yet"`
}

// Ways tells how one can sign in.
var Ways = api.Define(api.Route{
	ID: "get-sign-in-options", Path: "/session/options", Area: api.Account, Needs: api.Anyone, Summary: "Tell how one can sign in",
}, func(c *api.Call, _ *api.None) (*SignInOptions, error) {
	administrators, err := c.Accounts.Administrators(c)
	return &SignInOptions{c.Accounts.ProviderName(), administrators == nil}, err
})

// Credentials are a person's.
type Credentials struct {
	Name     string `json:"name"`
	Password string `json:"password" format:"password"`
}

// SignIn starts a session.
var SignIn = api.Define(api.Route{
	ID: "sign-in", Method: http.MethodPost, Path: "/session", Area: api.Account, Needs: api.Anyone, Secret: true, MostBytes: small,
	Summary: "Sign in with a password, and get the cookie of a session", About: "After too many wrong passwords it answers 429, with Retry-After.",
}, func(c *api.Call, in *With[Credentials]) (*accounts.Account, error) {
	a, err := c.Accounts.SignIn(c, visit(c), in.Body.Name, in.Body.Password)
	return a, explain(c, err)
})

// signOut is for anyone, so that it also works for a session that has just lapsed.
var signOut = api.Define(api.Route{
	ID: "sign-out", Method: http.MethodDelete, Path: "/session", Area: api.Account, Needs: api.Anyone, Summary: "End the session of the cookie",
}, func(c *api.Call, _ *api.None) (*Done, error) {
	return &Done{}, c.Accounts.SignOut(c, visit(c), c.Who)
})

// Departure begins a sign-in at the identity provider.
type Departure struct {
	Next   string `json:"next,omitempty" doc:"The path on this server to go to afterwards"`
	Secret string `json:"secret,omitempty" maxLength:"100" doc:"That of an invitation or a reset, whose account the identity then has"`
}

// Destination is where to send the browser.
type Destination struct {
	URL string `json:"url"`
}

// Depart sends a browser to the identity provider.
var Depart = api.Define(api.Route{
	ID: "sign-in-at-provider", Method: http.MethodPost, Path: "/session/provider", Area: api.Account, Needs: api.Anyone, Secret: true, MostBytes: small,
	Summary: "Begin a browser's sign-in at the identity provider",
}, func(c *api.Call, in *With[Departure]) (*Destination, error) {
	to, err := c.Accounts.Depart(c, visit(c), in.Body.Next, in.Body.Secret)
	return &Destination{to}, err
})

// LinkSecret proves that one has a link.
type LinkSecret struct {
	Secret string `json:"secret" doc:"What follows # in the link"`
}

// Founder is the first administrator.
type Founder struct {
	LinkSecret
	Credentials
}

// SetUp makes the first administrator.
var SetUp = api.Define(api.Route{
	ID: "set-up", Method: http.MethodPost, Path: "/set-up", Area: api.Account, Needs: api.Anyone, Secret: true, MostBytes: small, Status: http.StatusCreated,
	Summary: "Make the first administrator by the link that the server printed, and sign in",
}, func(c *api.Call, in *With[Founder]) (*accounts.Account, error) {
	a, err := c.Accounts.SetUp(c, visit(c), in.Body.Secret, in.Body.Name, in.Body.Password)
	return a, explain(c, err)
})

// Holder is whose a link is.
type Holder struct {
	Name string `json:"name"`
}

// Inspect looks at a link.
var Inspect = api.Define(api.Route{
	ID: "inspect-link", Method: http.MethodPost, Path: "/links/inspect", Area: api.Account, Needs: api.Anyone, Secret: true, MostBytes: small, ReadOnly: true,
	Summary: "Tell whose an invitation or a reset is, without using it up",
}, func(c *api.Call, in *With[LinkSecret]) (*Holder, error) {
	name, err := c.Accounts.Inspect(c, in.Body.Secret)
	return &Holder{name}, err
})

// Redemption uses a link up.
type Redemption struct {
	LinkSecret
	Password string `json:"password" format:"password" doc:"12 to 256 characters"`
}

// Redeem sets a password by a link.
var Redeem = api.Define(api.Route{
	ID: "redeem-link", Method: http.MethodPost, Path: "/links/redeem", Area: api.Account, Needs: api.Anyone, Secret: true, MostBytes: small,
	Summary: "Choose a password by an invitation or a reset, and sign in",
}, func(c *api.Call, in *With[Redemption]) (*accounts.Account, error) {
	a, err := c.Accounts.Redeem(c, visit(c), in.Body.Secret, in.Body.Password)
	return a, explain(c, err)
})
