package accounts

import (
	"cmp"
	"context"
	"log/slog"
	"net/netip"
	"net/url"
	"time"

	"github.com/tieout/tieout/internal/books"
)

// serverActor does in the log what no person has asked for.
const serverActor = "server"

// Options say how people reach a server.
type Options struct {
	// URL starts every link. With https, cookies are kept to it.
	URL *url.URL
	Log *slog.Logger
	// Areas are those of the API that a token's scopes can name.
	Areas []string
	// Proxies are the addresses and ranges whose X-Forwarded-For is believed.
	Proxies  []string
	Provider ProviderOptions
}

// Service keeps the accounts of some books.
type Service struct {
	Books *books.Books

	options  Options
	proxies  []netip.Prefix
	provider *provider // nil if there is none
	hashing  *hashing
	attempts attempts
	notes    notes
}

// New checks the options. It does not call the identity provider, whose absence must not keep the server from starting.
func New(b *books.Books, o Options) (s *Service, err error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	s = &Service{Books: b, options: o, hashing: newHashing()}
	if s.proxies, err = parseProxies(o.Proxies); err != nil {
		return nil, err
	}
	s.provider, err = newProvider(o.Provider, o.URL.String()+CallbackPath)
	return s, err
}

func (s *Service) read(ctx context.Context, operation string, do func(*books.Tx) error) error {
	return books.Session{Books: s.Books, Workspace: Workspace, Actor: serverActor}.Read(ctx, operation, do)
}

func (s *Service) write(ctx context.Context, actor, operation string, do func(*books.Tx) error) error {
	return books.Session{Books: s.Books, Workspace: Workspace, Actor: actor}.Write(ctx, operation, do)
}

type detail = map[string]any

func record(tx *books.Tx, action, subject string, d detail) error {
	if d == nil {
		d = detail{}
	}
	_, err := tx.Log(action, subject, d)
	return err
}

// stamp spells Unix seconds in RFC 3339, and never as "".
func stamp(seconds int64) string {
	if seconds == 0 {
		return ""
	}
	return time.Unix(seconds, 0).UTC().Format(time.RFC3339)
}

func bit(on bool) int64 {
	if on {
		return 1
	}
	return 0
}
