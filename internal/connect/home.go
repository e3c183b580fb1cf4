package connect

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// spell words an access. With a home, a file outside it goes unnamed: its path would show where links lead.
func (r *Resolver) spell(a Access) string {
	if a.Kind == KindFile && r.Home != "" {
		rest, err := filepath.Rel(r.Home, a.Name)
		if err != nil || !filepath.IsLocal(rest) {
			return "this file"
		}
		a.Name = filepath.ToSlash(rest)
	}
	return "the " + a.Kind + " " + fault.Quote(a.Name)
}

// Hide takes the home's own path out of a message.
func (r *Resolver) Hide(text string) string {
	if r.Home == "" {
		return text
	}
	return strings.NewReplacer(r.Home+string(filepath.Separator), "", r.Home, ".").Replace(text)
}

// withoutFolder keeps the place of the connections file from those who have only a home.
func (r *Resolver) withoutFolder(err error) error {
	known, ok := errors.AsType[*fault.Error](err)
	if !ok || r.Home == "" || !filepath.IsAbs(known.File) {
		return err
	}
	shown := *known
	shown.File = filepath.Base(known.File)
	return &shown
}

// Customary is Secret for a variable that nobody named, but that a server's own clients read, such as PGPASSWORD.
// With a home, one that is not allowed is as if it were not set.
func (r *Resolver) Customary(name string) (string, error) {
	secret, err := r.Secret(name)
	if err != nil && r.Home != "" {
		return "", nil
	}
	return secret, err
}

// AskBehindProxy asks about a host that a proxy will dial. With a home it also asks about the addresses that the name has here, if it has any.
func (r *Resolver) AskBehindProxy(ctx context.Context, address string) error {
	if err := r.Ask(Access{Kind: KindHost, Name: address}); err != nil || r.Home == "" {
		return err
	}
	host, port, _ := net.SplitHostPort(address)           // it was joined from these
	found, _ := net.DefaultResolver.LookupHost(ctx, host) // perhaps only the proxy knows the name
	for _, ip := range found {
		if err := r.Ask(Access{Kind: KindHost, Name: net.JoinHostPort(ip, port), Via: address}); err != nil {
			return err
		}
	}
	return nil
}
