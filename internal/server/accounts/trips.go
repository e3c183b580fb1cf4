package accounts

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

const (
	tripCookie = "tieout_provider"
	tripLife   = 10 * time.Minute
)

// The ways in which a trip to the identity provider can fail.
var (
	ErrTripLost  = &fault.Error{Problem: "this sign-in took too long, or was begun in another browser", Mend: "start again"}
	ErrProvider  = &fault.Error{Problem: "the identity provider did not confirm who you are", Mend: "try again; the server's log has the reason"}
	ErrUninvited = &fault.Error{Problem: "no account here is connected to that identity", Mend: "open your invitation, or sign in with your password and connect it"}
	ErrConnected = &fault.Error{Problem: "that identity is connected to another account", Mend: "sign in at the provider as someone else"}
)

// trip is a browser's way to the provider and back. It is kept in a cookie, so a stranger makes the server remember nothing.
// It needs no seal: all that it could claim is a link, which is a secret itself.
type trip struct{ State, Nonce, Verifier, Next, Link string }

// SafeNext returns a path on this server, and "/" for anything else.
func SafeNext(next string) string {
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || len(next) > 2000 || strings.ContainsFunc(next, unicode.IsControl) {
		return "/"
	}
	// A browser takes \ for /, and a form fills in what is between braces.
	return strings.NewReplacer(`\`, "%5C", "{", "%7B", "}", "%7D").Replace(next)
}

// Depart returns the provider's address for a browser. With a link's secret, whoever it vouches for gets that link's account.
func (s *Service) Depart(ctx context.Context, v Visit, next, link string) (string, error) {
	if s.provider == nil {
		return "", conflict("this server has no identity provider", "sign in with a password")
	}
	_, config, err := s.provider.discover(ctx)
	if err != nil {
		s.options.Log.Warn("the identity provider cannot be used", "error", err)
		return "", &fault.Error{Problem: "the identity provider cannot be reached", Mend: "try again; the server's log has the reason"}
	}
	t := trip{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), SafeNext(next), link}
	text, err := json.Marshal(t)
	s.setCookie(v, tripCookie, base64.RawURLEncoding.EncodeToString(text), tripLife)
	return config.AuthCodeURL(t.State, oidc.Nonce(t.Nonce), oauth2.S256ChallengeOption(t.Verifier)), err
}

// Connect is Depart for someone who adds the provider to their account. It takes their password, or a borrowed session could be kept for good.
func (s *Service) Connect(ctx context.Context, v Visit, who *Identity, password, next string) (string, error) {
	hash, err := s.verify(ctx, v.Request, who.Name, password)
	if err != nil {
		return "", err
	}
	var secret string
	if err := s.write(ctx, who.Name, "accounts.connect", func(tx *books.Tx) (err error) {
		tx.Unlogged() // until it is used
		if err = stillHas(tx, who.Name, hash); err == nil {
			secret, err = issueAmongFew(tx, &credential{kind: kindJoin, account: who.Name}, tripLife)
		}
		return err
	}); err != nil {
		return "", err
	}
	return s.Depart(ctx, v, next, secret)
}

// Arrive signs in a browser that the provider has sent back, and returns where it was going.
func (s *Service) Arrive(ctx context.Context, v Visit) (next string, err error) {
	var t trip
	query := v.Request.URL.Query()
	text, err := base64.RawURLEncoding.DecodeString(cookieOf(v.Request, tripCookie))
	if err != nil || json.Unmarshal(text, &t) != nil || s.provider == nil || t.State == "" || t.Nonce == "" || t.State != query.Get("state") {
		return "", ErrTripLost
	}
	s.setCookie(v, tripCookie, "", -time.Second)
	var who *vouched
	if refusal := query.Get("error"); refusal != "" {
		err = fmt.Errorf("it answered %s", fault.Quote(refusal))
	} else {
		who, err = s.provider.exchange(ctx, query.Get("code"), &t)
	}
	if err != nil {
		s.options.Log.Warn("a sign-in at the identity provider failed", "address", s.addressOf(v.Request), "error", err)
		return "", ErrProvider
	}
	_, err = s.admit(ctx, v, "provider", func(tx *books.Tx) (string, error) { return s.accountOf(tx, who, t.Link) })
	return SafeNext(t.Next), err
}

// accountOf goes by issuer and subject. An account that exists is reached only so, or by a link: never by its name.
func (s *Service) accountOf(tx *books.Tx, who *vouched, link string) (name string, err error) {
	known, err := tx.Get(`SELECT name FROM accounts WHERE issuer = $1 AND subject = $2`, []any{who.issuer, who.subject}, &name)
	switch {
	case err != nil || known && link == "":
		return name, err
	case link == "":
		return s.welcome(tx, who)
	}
	c, err := s.follow(tx, link, kindLink)
	if errors.Is(err, errDeadLink) {
		c, err = s.follow(tx, link, kindJoin)
	}
	if err != nil {
		return "", err
	}
	if known && name != c.account {
		return "", ErrConnected
	}
	var password string
	if c.kind == kindJoin {
		if _, err := tx.Get(`SELECT password FROM accounts WHERE name = $1`, []any{c.account}, &password); err != nil {
			return "", err
		}
	}
	return c.account, startAfresh(tx, c.account, password, who.issuer, who.subject)
}

// welcome makes an account, named by a verified address in one of the domains.
func (s *Service) welcome(tx *books.Tx, who *vouched) (string, error) {
	name := fold(who.email)
	_, domain, isAddress := strings.Cut(name, "@")
	plain := !strings.ContainsFunc(who.email, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) // others may fold into someone else's
	if !isAddress || !plain || !slices.ContainsFunc(s.provider.Domains, func(d string) bool { return d == "*" || strings.TrimPrefix(fold(d), "@") == domain }) {
		return "", ErrUninvited
	}
	if _, err := create(tx, Order{Name: name}); errors.Is(err, fault.ErrConflict) {
		return "", ErrUninvited
	} else if err != nil {
		return "", err
	}
	return name, startAfresh(tx, name, "", who.issuer, who.subject)
}
