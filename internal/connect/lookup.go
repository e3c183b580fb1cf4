package connect

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/fault"
)

const variablePrefix = "TIEOUT_CONNECTION_"

// variableFor returns the environment variable that can hold a connection.
// Names that give the same variable are the same name.
func variableFor(name string) string {
	return variablePrefix + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return '_'
	}, name)
}

// Connection returns the connection of a name.
func (r *Resolver) Connection(name string) (*Connection, error) {
	known, err := r.directory()
	if err != nil {
		return nil, err
	}
	if i, ok := known.places[variableFor(name)]; ok {
		return r.resolve(known.entries[i])
	}
	// A confined plan learns no more of a missing name than of a forbidden one.
	if err := r.Ask(Access{Kind: KindConnection, Name: name}); err != nil {
		return nil, err
	}
	var names []string
	for _, e := range known.entries {
		if fault.DidYouMean(name, []string{e.name}) != "" && r.Ask(Access{Kind: KindConnection, Name: e.name}) == nil {
			names = append(names, e.name)
		}
	}
	mend := fmt.Sprintf("add it to %s, or set %s", cmp.Or(known.path, "a file named by --connections"), variableFor(name))
	if r.Home != "" {
		mend = "the workspace's administrator can add it to this environment in the console, under Settings"
	}
	return nil, &fault.Error{Problem: "there is no connection " + fault.Quote(name), Mend: cmp.Or(fault.DidYouMean(name, names), mend)}
}

// ConnectionFor returns the connection that serves a URL, or else one with no credentials.
// Among several, it takes the one whose path holds the URL's most closely.
func (r *Resolver) ConnectionFor(u *url.URL) (*Connection, error) {
	known, err := r.directory()
	if err != nil {
		return nil, err
	}
	var best []*entry
	closest := -1
	for i, c := range known.outlines() {
		if c == nil || !c.Serves(u) {
			continue
		}
		folder, depth := strings.TrimSuffix(c.URL.Path, "/")+"/", 0
		if strings.HasPrefix(u.Path+"/", folder) {
			depth = len(folder)
		}
		if depth > closest {
			best, closest = nil, depth
		}
		if depth == closest {
			best = append(best, known.entries[i])
		}
	}
	switch len(best) {
	case 0:
		return &Connection{URL: &url.URL{Scheme: u.Scheme, Host: u.Host}, User: u.User.Username()}, nil
	case 1:
		return r.resolve(best[0])
	}
	return nil, &fault.Error{
		Problem: fmt.Sprintf("the connections %s and %s both fit %s://%s", fault.Quote(best[0].name), fault.Quote(best[1].name), u.Scheme, u.Host),
		Mend:    "choose one with connection:",
	}
}
