package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

const everything = "*.*"

// grants is what our account may do, with its active roles.
type grants struct {
	account string              // quoted
	on      map[string][]string // privileges, by what they are on
}

var grantLine = regexp.MustCompile(`^GRANT (.+?) ON (.+?) TO `)

func (s *server) grants(ctx context.Context) (*grants, error) {
	var account string
	if err := s.pool.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&account); err != nil {
		return nil, err
	}
	at := max(strings.LastIndexByte(account, '@'), 0)
	g := &grants{account: quote(account[:at]) + "@" + quote(strings.TrimPrefix(account[at:], "@")), on: map[string][]string{}}
	rows, err := ask(ctx, s.pool, "SHOW GRANTS")
	for _, row := range rows {
		if m := grantLine.FindStringSubmatch(row[0]); m != nil {
			scope := strings.ReplaceAll(m[2], `\_`, "_")
			g.on[scope] = append(g.on[scope], strings.Split(m[1], ", ")...)
		}
	}
	return g, err
}

// allow reports whether we have a privilege, by any of its names, on a scope or on everything.
func (g *grants) allow(scope string, names ...string) bool {
	return slices.ContainsFunc(slices.Concat(g.on[everything], g.on[scope]), func(held string) bool {
		return held == "ALL PRIVILEGES" || slices.Contains(names, held)
	})
}
