package postgres

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/source"
)

// fitName ends a long name with its hash. The server would cut it short, and two sources could then share a slot.
func fitName(name string) string {
	const most, hashed = 63, 17
	if len(name) <= most {
		return name
	}
	return fmt.Sprintf("%s_%016x", strings.ToValidUTF8(name[:most-hashed], ""), xxh3.HashString(name))
}

func quote(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

func quoteTable(n source.Name) string { return quote(n.Space, n.Table) }

// literal is for the statements that take no parameters. Sessions have standard_conforming_strings on.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
