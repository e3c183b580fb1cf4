package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	sqlitedriver "modernc.org/sqlite"
)

// loneFile keeps SQL to the file that the resolver was asked about. A query's text is checked to be one select,
// but by a scanner for all dialects, and the driver would run whatever statements it found.
type loneFile struct{ driver.Connector }

func (l loneFile) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := l.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := conn.(sqlitedriver.AuthorizerRegisterer).RegisterAuthorizer(authorize); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// farPragmas tell or change where files are, or hold for the whole process.
var farPragmas = []string{"database_list", "temp_store_directory", "data_store_directory", "hard_heap_limit", "soft_heap_limit"}

// authorize stops VACUUM INTO too, which attaches its target.
func authorize(action sqlitedriver.AuthorizerActionCode, name, _, _, _ string) sqlitedriver.AuthorizerReturnCode {
	if action == sqlitedriver.AuthAttach || action == sqlitedriver.AuthPragma && slices.Contains(farPragmas, strings.ToLower(name)) {
		return sqlitedriver.AuthorizerDeny
	}
	return sqlitedriver.AuthorizerOK
}
