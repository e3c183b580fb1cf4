package server_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server"
	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/routes/account"
	"github.com/tieout/tieout/internal/server/servertest"
)

// signinProvider is a mock on loopback, and a server that trusts it for example.com.
type signinProvider struct {
	*mockoidc.MockOIDC
	s *servertest.Server
	t *testing.T
}

func signinWithProvider(t *testing.T) signinProvider {
	mock, err := mockoidc.Run()
	bookstest.Must(t, err)
	t.Cleanup(func() { bookstest.Must(t, mock.Server.Close()) })
	return signinProvider{mock, servertest.Start(t, func(o *server.Options) {
		o.SignIn.Provider = accounts.ProviderOptions{Issuer: mock.Issuer(), ClientID: mock.ClientID, ClientSecret: mock.ClientSecret, Domains: []string{"Example.com"}}
	}), t}
}

// visit has the provider vouch for someone, and returns the path to which it sends them back. Changes are to the query of the way there.
func (p signinProvider) visit(departure servertest.Answer, who mockoidc.MockUser, changes ...string) string {
	p.t.Helper()
	var to account.Destination
	bookstest.Must(p.t, json.Unmarshal([]byte(departure.Text), &to))
	there, err := url.Parse(to.URL)
	bookstest.Must(p.t, err)
	query := there.Query()
	if query.Get("code_challenge_method") != "S256" {
		p.t.Errorf("%s has no PKCE", there)
	}
	for i := 0; i < len(changes); i += 2 {
		query.Set(changes[i], changes[i+1])
	}
	there.RawQuery = query.Encode()
	p.QueueUser(&who)
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, there.String(), nil)
	bookstest.Must(p.t, err)
	answer, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	bookstest.Must(p.t, err)
	bookstest.Must(p.t, answer.Body.Close())
	return strings.TrimPrefix(answer.Header.Get("Location"), p.s.URL)
}

// signsIn checks whom a new browser becomes, or with "" that it is refused.
func (p signinProvider) signsIn(name string, who mockoidc.MockUser, departure signinBody, changes ...string) {
	p.t.Helper()
	b := signinOpen(p.t, p.s)
	back := p.visit(b.gets(200, "POST", "/api/v1/session/provider", departure), who, changes...)
	if name == "" {
		b.gets(403, "GET", back, nil)
		b.gets(401, "GET", "/api/v1/me", nil)
		return
	}
	b.gets(303, "GET", back, nil)
	signinWants(p.t, b.gets(200, "GET", "/api/v1/me", nil), 200, `"name":"`+name+`"`)
}

func TestAnIdentityIsItsIssuerAndSubject(t *testing.T) {
	p, plain := signinWithProvider(t), signinBody{}
	p.s.Cookie("local@example.com")
	for _, stranger := range []mockoidc.MockUser{
		{Email: "jo@example.com"},
		{Email: "jo@elsewhere.example", EmailVerified: true},
		{Email: "jo@elsewhere.example@example.com", EmailVerified: true},
		{Email: "local@example.com", EmailVerified: true},
		{Email: "1ocal@example.com", EmailVerified: true},
		{Email: "owner", PreferredUsername: "owner", EmailVerified: true},
	} {
		stranger.Subject = "owner"
		p.signsIn("", stranger, plain)
	}
	p.signsIn("jo@example.com", mockoidc.MockUser{Subject: "1", Email: "Jo@example.com", EmailVerified: true}, plain)
	p.signsIn("jo@example.com", mockoidc.MockUser{Subject: "1", Email: "local@example.com", EmailVerified: true}, plain)
	p.signsIn("", mockoidc.MockUser{Subject: "2", Email: "jo@example.com", EmailVerified: true}, plain)

	invited := signinBody{"secret": signinInvite(p.s, "li")}
	p.signsIn("", mockoidc.MockUser{Subject: "1"}, invited)
	p.signsIn("li", mockoidc.MockUser{Subject: "3"}, invited)
	p.signsIn("", mockoidc.MockUser{Subject: "4"}, invited)
	p.signsIn("li", mockoidc.MockUser{Subject: "3"}, plain)
	signinWants(t, p.s.Send(servertest.Owner, "PATCH", "/api/v1/accounts/li", signinBody{"disabled": true}), 200, "")
	p.signsIn("", mockoidc.MockUser{Subject: "3"}, plain)

	b := signinOpen(t, p.s)
	b.gets(200, "POST", "/api/v1/links/redeem", signinBody{"secret": signinInvite(p.s, "wu"), "password": signinPassword})
	b.gets(401, "POST", "/api/v1/account/provider", signinBody{"current": "not it"})
	b.gets(303, "GET", p.visit(b.gets(200, "POST", "/api/v1/account/provider", signinBody{"current": signinPassword}), mockoidc.MockUser{Subject: "5"}), nil)
	p.signsIn("wu", mockoidc.MockUser{Subject: "5"}, plain)
	b.gets(200, "POST", "/api/v1/session", signinBody{"name": "wu", "password": signinPassword})
}

func TestATripToTheProviderIsBoundToItsBrowser(t *testing.T) {
	p, jo := signinWithProvider(t), mockoidc.MockUser{Subject: "1", Email: "jo@example.com", EmailVerified: true}
	for _, parameter := range []string{"state", "nonce", "code_challenge"} {
		p.signsIn("", jo, signinBody{}, parameter, "another")
	}
	for next, want := range map[string]string{"/account?a=b": "/account?a=b", "//elsewhere.example": "/"} {
		b := signinOpen(t, p.s)
		back := p.visit(b.gets(200, "POST", "/api/v1/session/provider", signinBody{"next": next}), jo)
		signinOpen(t, p.s).gets(403, "GET", back, nil)
		if got := b.gets(303, "GET", back, nil).Header.Get("Location"); got != want {
			t.Errorf("%s leads to %s", next, got)
		}
		b.gets(403, "GET", back, nil)
	}
}
