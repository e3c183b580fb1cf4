//go:build integration

package console_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/tieout/tieout/integration/browser"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server"
	"github.com/tieout/tieout/internal/server/accounts"
)

// signinFresh starts a server that has no account, with a mock identity provider. It returns its URL and its set-up link.
func signinFresh(t *testing.T) (base, link string) {
	mock, err := mockoidc.Run()
	bookstest.Must(t, err)
	t.Cleanup(func() { bookstest.Must(t, mock.Server.Close()) })
	listener, err := server.Address{Listen: "0"}.Open(t.Context())
	bookstest.Must(t, err)
	s, err := server.New(bookstest.New(t).Books, server.Options{URL: listener.URL, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), NoScheduler: true,
		SignIn: accounts.Options{Provider: accounts.ProviderOptions{Issuer: mock.Issuer(), ClientID: mock.ClientID, ClientSecret: mock.ClientSecret, Name: "Acme SSO"}}})
	bookstest.Must(t, err)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	ended := make(chan error)
	go func() { ended <- s.Run(ctx, listener) }()
	t.Cleanup(func() { stop(); bookstest.Must(t, <-ended); s.Close() })
	offered, err := s.Accounts.OfferSetUp(t.Context())
	bookstest.Must(t, err)
	return listener.URL.String(), offered.URL
}

func TestFromSetUpToAColleagueSigningIn(t *testing.T) {
	const password = "plum ledger quay 7"
	base, setUp := signinFresh(t)
	b := browser.Open(t, base, nil)
	// revealed takes the secret that a dialog shows, and waits for the page to be fetched again.
	revealed := func(dialog string) string {
		b.Until(`document.querySelector("#` + dialog + `[open] input")?.value`)
		b.Shot("reveal-" + dialog)
		secret := b.Value("#" + dialog + " input")
		b.Until(`document.getElementById("main").dataset.stale = "yes"`)
		b.Press("I have kept it")
		b.Until(`!document.getElementById("main").dataset.stale && !document.querySelector(".htmx-settling")`)
		return secret
	}

	b.Go("/")
	b.Sees("This server has no administrator yet.")
	b.Go(strings.TrimPrefix(setUp, base))
	b.Sees("The same again")
	b.Type("[name=name]", "Ann")
	b.Type("[name=password]", password)
	b.Type("[data-repeats]", password)
	b.Shot("set-up")
	b.Press("Create the account")
	b.Until(`location.pathname === "/w/default/today"`)

	b.Go("/server")
	b.Press("Invite someone")
	b.Type("#invite [name=name]", "Li Wei")
	b.Press("Create the invitation")
	invitation := strings.TrimPrefix(revealed("link"), base)
	b.Sees("li wei")

	b.Go("/account")
	b.Press("New token")
	b.Type("[name=label]", "Month-end export")
	b.Until(`document.querySelector("[data-area=breaks]").value = "breaks:read"`)
	b.Shot("new-token")
	b.Press("Create the token")
	if token := revealed("token"); !strings.HasPrefix(token, accounts.TokenPrefix) {
		t.Errorf("the token is %q", token)
	}
	b.Sees("Breaks: read")
	b.Shot("account")
	b.Press("Sign out")
	b.Sees("Welcome back.")
	b.Shot("sign-in")

	b.Go(invitation)
	b.Until(`document.querySelector("[data-holder]").value === "li wei"`)
	b.Shot("invitation")
	b.Press("Continue with Acme SSO")
	b.Sees("whoever runs this server: ann")
	b.Shot("no-workspace")
	b.Press("Sign out")
	b.Sees("Welcome back.")
	b.Go(invitation)
	b.Sees("This link has been used")

	b.Go("/server/accounts/li%20wei")
	b.Type("[name=name]", "ANN")
	b.Type("[name=password]", "not the password\r")
	b.Sees("The name or the password is wrong.")
	b.Until(`!document.querySelector("[aria-busy]")`)
	b.Do(chromedp.KeyEvent(password + "\r")) // over the wrong one, which is selected
	b.Sees("Single sign-on")
	b.Press("Disable")
	b.Press("Disable")
	b.Sees("Disabled")
	b.Go("/server/log")
	b.Sees("Disabled an account")
}
