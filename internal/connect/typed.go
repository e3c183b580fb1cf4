package connect

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
)

// ErrUnreadable is a URL that cannot be parsed. It quotes none of it, since any part may be a password.
var ErrUnreadable = errors.New("the URL cannot be read")

// ConnectionAt returns the connection for a database's URL as a user typed it. One with
// no password signs in as the named connection that serves it does, if there is one.
func (r *Resolver) ConnectionAt(address string) (*Connection, error) {
	e := entry{url: value{key: "url", text: address}, literal: true}
	c, err := e.build(nil)
	if err != nil {
		return nil, ErrUnreadable
	}
	if c.Password != "" {
		return c, nil
	}
	wanted := *c.URL
	if c.User != "" {
		wanted.User = url.User(c.User)
	}
	named, err := r.ConnectionFor(&wanted)
	if err != nil || named.Name == "" {
		return c, err
	}
	query := named.URL.Query()
	maps.Copy(query, c.URL.Query())
	named.URL.Path, named.URL.RawQuery = cmp.Or(c.URL.Path, named.URL.Path), query.Encode()
	named.secrets = append(named.secrets, c.secrets...)
	return named, nil
}

// AddressOf returns a URL's host:port, or "" if it has no host, or a scheme with no usual port. A bucket is no host.
func AddressOf(typed string) string {
	u, err := url.Parse(typed)
	if err != nil || u.Hostname() == "" || u.Scheme == "s3" || u.Port() == "" && defaultPorts[family(u.Scheme)] == "" {
		return ""
	}
	return (&Connection{URL: u}).Address()
}
