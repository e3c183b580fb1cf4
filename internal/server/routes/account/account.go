// Package account is the API for signing in, passwords, tokens and accounts.
//
// Whatever makes, ends or widens a credential is in the area Account, which no token reaches.
package account

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
)

// All are its endpoints.
var All = []api.Endpoint{
	Ways, SignIn, signOut, Depart, SetUp, Inspect, Redeem,
	me, Own, ChangePassword, Connect, Sessions, EndSession, EndOtherSessions, Tokens, MakeToken, RevokeToken,
	List, Add, Get, Change, Remove, Reset, TokensOf, MakeTokenFor, RevokeTokenOf, Log,
}

// small bounds the bodies that a stranger can send.
const small = 16 << 10

// Done is the answer of what has nothing to tell.
type Done struct{}

// With is an input that is only a body.
type With[T any] struct{ Body T }

func visit(c *api.Call) accounts.Visit { return accounts.Visit{Writer: c.Writer, Request: c.Request} }

// explain gives the refusals of a password their own statuses.
func explain(c *api.Call, err error) error {
	if many, ok := errors.AsType[*accounts.TooMany](err); ok {
		c.Writer.Header().Set("Retry-After", strconv.Itoa(many.Seconds()))
		return api.Refusal(http.StatusTooManyRequests, many.Error(), "")
	}
	switch wrong := accounts.ErrWrongPassword; {
	case errors.Is(err, wrong):
		c.Writer.Header().Set("WWW-Authenticate", "Bearer")
		return api.Refusal(http.StatusUnauthorized, wrong.Problem, wrong.Mend)
	case errors.Is(err, accounts.ErrDisabled):
		return api.Refusal(http.StatusForbidden, accounts.ErrDisabled.Problem, accounts.ErrDisabled.Mend)
	}
	return err
}
