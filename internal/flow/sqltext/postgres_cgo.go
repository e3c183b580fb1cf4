//go:build cgo

package sqltext

import (
	"errors"

	"github.com/pganalyze/pg_query_go/v6/parser"
)

// serializePostgres returns a tree as JSON, or else an error and the number of the character that it is about.
func serializePostgres(text string) (tree string, character int, err error) {
	tree, err = parser.ParseToJSON(text)
	if refusal, ok := errors.AsType[*parser.Error](err); ok {
		character = refusal.Cursorpos
	}
	return tree, character, err
}
