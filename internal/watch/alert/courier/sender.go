package courier

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

// patience is for one attempt.
const patience = 30 * time.Second

// Sender makes one attempt. After an error, the next should be at least wait later.
type Sender func(ctx context.Context, m *Letter) (wait time.Duration, err error)

// Open reaches no server. Neither its errors nor the sender's hold a secret.
func (c *Address) Open(r *connect.Resolver) (Sender, error) {
	at, err := c.resolve(r)
	if err != nil {
		return nil, err
	}
	var secret string
	if c.secret != "" {
		if secret, err = c.variable(r, "secret", c.secret); err != nil {
			return nil, err
		}
	}
	open := openWeb
	if c.Kind == Mail {
		open = openMail
	}
	send, err := open(c, r, at, secret)
	if err != nil {
		return nil, scrub(err, at, secret)
	}
	return func(ctx context.Context, m *Letter) (time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		wait, err := send(ctx, m)
		return wait, scrub(err, at, secret)
	}, nil
}

// variable leaves the name out, in case it is the secret itself.
func (c *Address) variable(r *connect.Resolver, key, name string) (string, error) {
	value, err := r.Secret(name)
	if err == nil && strings.TrimSpace(value) == "" {
		err = &fault.Error{Place: c.place, Problem: "the environment variable that " + key + ": names is not set", Mend: "set it for the process that sends; the file holds only its name"}
	}
	return value, err
}

func (c *Address) fits(u *url.URL) bool {
	scheme := "http"
	if c.Kind == Mail {
		scheme = "smtp"
	}
	return u.Hostname() != "" && (u.Scheme == scheme || u.Scheme == scheme+"s")
}

func (c *Address) addressMend() string {
	if c.Kind == Mail {
		return "write it as in smtp://mail.example:587, or smtps://mail.example for TLS from the start"
	}
	return "write it as in https://host/path"
}

func (c *Address) resolve(r *connect.Resolver) (at *connect.Connection, err error) {
	unfit := &fault.Error{Place: c.place, Problem: "the address of the alert " + c.Name + " is not a URL for " + c.Kind, Mend: c.addressMend()}
	text := c.url
	if c.connection != "" {
		if at, err = r.Connection(c.connection); err == nil && !c.fits(at.URL) {
			err = unfit
		}
		return at, err
	} else if c.urlVariable != "" {
		if text, err = c.variable(r, "url_env", c.urlVariable); err != nil {
			return nil, err
		}
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || !c.fits(u) {
		return nil, unfit
	}
	password, hasPassword := u.User.Password()
	if at, err = r.ConnectionFor(u); err != nil {
		return nil, err
	}
	if at.URL, at.Query = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}), maps.Collect(maps.All(at.Query)); hasPassword {
		at.User, at.Password = u.User.Username(), password
	}
	for name, values := range u.Query() {
		at.Query[name] = values[0]
	}
	return at, nil
}

// scrub takes out the path too, which is the secret of a chat service, and which a server may repeat.
func scrub(err error, at *connect.Connection, secret string) error {
	const shortestToken = 8
	if err == nil {
		return nil
	}
	text := at.Scrub(err.Error())
	for _, part := range append(strings.Split(at.URL.Path+"/"+at.URL.EscapedPath(), "/"), secret) {
		if len(part) >= shortestToken || part == secret && part != "" {
			text = strings.ReplaceAll(text, part, "***")
		}
	}
	return errors.New(Plain(text))
}
