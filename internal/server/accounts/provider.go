package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tieout/tieout/internal/fault"
)

// CallbackPath is where the identity provider sends people back.
const CallbackPath = "/sign-in/callback"

// ProviderOptions name an OpenID Connect provider. With no Issuer there is none.
type ProviderOptions struct {
	Issuer, ClientID, ClientSecret string
	// Name is what people call it. The default is the issuer's host.
	Name string
	// Domains are those whose verified e-mail addresses get an account with no invitation, or * for all.
	Domains []string
}

type provider struct {
	ProviderOptions
	callback   string
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

func newProvider(o ProviderOptions, callback string) (*provider, error) {
	if o.Issuer == "" && o.ClientID == "" && o.Name == "" && o.Domains == nil {
		return nil, nil
	}
	if o.Issuer == "" || o.ClientID == "" {
		return nil, &fault.Error{Problem: "the identity provider is only partly named", Mend: "give both --oidc-issuer and --oidc-client-id"}
	}
	issuer, err := url.Parse(o.Issuer)
	if err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || issuer.Hostname() != "localhost" && !parseAddress(issuer.Hostname()).IsLoopback()) {
		return nil, &fault.Error{Problem: "--oidc-issuer cannot be " + fault.Quote(o.Issuer), Mend: "give the https:// URL that the provider calls its issuer"}
	}
	o.Name = cmp.Or(o.Name, issuer.Hostname())
	return &provider{ProviderOptions: o, callback: callback, client: &http.Client{Timeout: 20 * time.Second}}, nil
}

// ProviderName is "" if there is no identity provider.
func (s *Service) ProviderName() string {
	if s.provider == nil {
		return ""
	}
	return s.provider.Name
}

// discover asks the provider for its endpoints, until it has once answered.
func (p *provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	found := p.discovered.Load()
	if found == nil {
		var err error
		if found, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer); err != nil {
			return nil, nil, err
		}
		p.discovered.Store(found)
	}
	return found, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: p.callback, Scopes: []string{oidc.ScopeOpenID, "email"},
	}, nil
}

// vouched is whom a provider says someone is. Only a verified address is kept.
type vouched struct{ issuer, subject, email string }

// exchange turns the code of a trip into an identity.
func (p *provider) exchange(ctx context.Context, code string, t *trip) (*vouched, error) {
	found, config, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(t.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its description may repeat the code or the client's secret
		return nil, fmt.Errorf("the token endpoint answered %s %s", refusal.Response.Status, fault.Quote(refusal.ErrorCode))
	} else if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if token.Nonce != t.Nonce || token.Subject == "" {
		return nil, errors.New("the ID token has no subject, or is for another sign-in")
	}
	var claims struct {
		Email    string `json:"email"`
		Verified any    `json:"email_verified"` // some providers send it as text
	}
	if err := token.Claims(&claims); err != nil {
		return nil, err
	}
	if claims.Verified == nil && len(p.Domains) > 0 { // a provider need not put these in the token
		if info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); err == nil && info.Subject == token.Subject {
			claims.Email, claims.Verified = info.Email, info.EmailVerified
		}
	}
	who := &vouched{issuer: p.Issuer, subject: token.Subject}
	if fmt.Sprint(claims.Verified) == "true" {
		who.email = claims.Email
	}
	return who, nil
}
