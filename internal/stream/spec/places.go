package spec

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Table names a table of an SQL server in one way, however the address is spelled, as far as the file alone can tell.
func (a Address) Table(name string) string {
	at := serverAt(a).log()
	space, bare := a.qualify(name)
	return strings.Join([]string{at.host, at.path, space, bare}, " ")
}

func (a Address) qualify(name string) (space, bare string) {
	if space, bare, qualified := strings.Cut(name, "."); qualified {
		return space, bare
	}
	if at := serverAt(a); at.family == mysql {
		return at.path, name
	}
	if u, err := url.Parse(a.URL); err == nil {
		space, _, _ = strings.Cut(u.Query().Get("search_path"), ",")
	}
	return cmp.Or(space, "public"), name
}

// SourceOf returns the source that captures a table of an SQL server, or nil.
func (c *Capture) SourceOf(a Address, name string) *Source {
	at := serverAt(a).log()
	space, bare := a.qualify(name)
	for _, s := range c.Sources {
		matches := slices.ContainsFunc(c.Tables, func(t *Table) bool { return t.Matches(s.Name, space, bare) })
		if matches && slices.ContainsFunc(append([]Address{s.Address}, s.Replicas...), func(a Address) bool { return serverAt(a).log() == at }) {
			return s
		}
	}
	return nil
}
