// Package client sends a server the operations that its routes define.
//
// The token goes only to the address that was given. Nothing counts as an answer unless a Tieout server gave it,
// and a write that is sent again is carried out once.
package client

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
)

// Options say which server to call, and as whom.
type Options struct {
	URL, Token, Workspace string
	// Authority is a PEM file of those to trust, in place of the system's.
	Authority string
	// PlainHTTP lets the token travel in the clear to another machine.
	PlainHTTP bool
}

// Client calls one workspace of one server.
type Client struct {
	Workspace   string
	base, token string
	transport   *http.Transport
	// pauses come between the sendings of one request.
	pauses []time.Duration
}

// New checks the options, and reaches nothing yet. The caller must Close it.
func New(o Options) (*Client, error) {
	base, err := o.address()
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(o.Token)
	if token == "" {
		return nil, &fault.Error{Problem: "there is no token for " + base, Mend: "make one at " + base + "/account, and put it in TIEOUT_TOKEN"}
	} else if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, &fault.Error{Problem: "TIEOUT_TOKEN has a space or a character that no token has", Mend: "give it the token alone"}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if o.Authority != "" {
		text, err := os.ReadFile(o.Authority)
		if err != nil {
			return nil, &fault.Error{Place: fault.Place{File: o.Authority}, Problem: "the authority cannot be read: " + disk.Cause(err).Error(), Mend: "check the path"}
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(text) {
			return nil, &fault.Error{Place: fault.Place{File: o.Authority}, Problem: "this holds no certificate", Mend: "give a PEM file"}
		}
	}
	return &Client{Workspace: o.Workspace, base: base, token: token, transport: transport, pauses: []time.Duration{time.Second / 4, time.Second, 3 * time.Second, 6 * time.Second}}, nil
}

// Close ends its connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// address never quotes one that may hold a password.
func (o Options) address() (string, error) {
	u, err := url.Parse(strings.TrimSpace(o.URL))
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return "", &fault.Error{Problem: "the server's address is not a URL", Mend: "write it as https://tieout.example.com or http://127.0.0.1:PORT"}
	case u.User != nil:
		return "", &fault.Error{Problem: "the server's address has a name or a password in it", Mend: "leave those out, and put a token in TIEOUT_TOKEN"}
	}
	base := u.Scheme + "://" + u.Host
	switch path := strings.TrimRight(u.Path, "/"); {
	case path != "" && path != api.Prefix || u.RawQuery != "":
		return "", &fault.Error{Problem: "the server's address goes on after its host", Mend: "give " + base + ", and any workspace with --workspace"}
	case u.Scheme == "http" && !o.PlainHTTP && !connect.IsLoopback(u.Hostname()):
		return "", &fault.Error{Problem: "the token would travel to " + u.Host + " in the clear", Mend: "use https://, or on a network that you trust add --server-plain-http"}
	}
	return base, nil
}
