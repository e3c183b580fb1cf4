package quality

import (
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// Standing is how a table did on the date of its last check: the worst outcome of its partitions, by the last check of each.
type Standing struct {
	Date    string  `json:"date"`
	Outcome Outcome `json:"outcome"`
}

// Standings returns those of the tables that have been checked and are wanted, by their names in lower case.
func Standings(ctx context.Context, s books.Session, e task.Environment, wanted func(table string) bool) (map[string]Standing, error) {
	all := map[string]Standing{}
	return all, s.Read(ctx, "quality.list", func(tx *books.Tx) error {
		if err := workspace.Require(tx, "see the results of quality rules", workspace.Viewer); err != nil {
			return err
		}
		names, err := checkedTables(tx, e)
		for _, name := range names {
			if key := strings.ToLower(name); err == nil && wanted(key) {
				all[key], err = standingOf(tx, e, name)
			}
		}
		return err
	})
}

func standingOf(tx *books.Tx, e task.Environment, table string) (s Standing, err error) {
	const ofTable = ` FROM quality_checks WHERE workspace = $1 AND environment = $2 AND table_name = $3 `
	args, seen := []any{tx.Workspace, string(e), table}, map[string]bool{}
	if _, err := tx.Get(`SELECT date`+ofTable+`ORDER BY id DESC LIMIT 1`, args, &s.Date); err != nil {
		return s, err
	}
	severity := []Outcome{Passed, Warned, Failed}
	err = tx.Each(`SELECT series, outcome`+ofTable+`AND date = $4 ORDER BY id DESC`, append(args, s.Date), func(scan books.Scan) error {
		series, outcome := "", Passed
		err := scan(&series, &outcome)
		if !seen[series] && slices.Index(severity, outcome) > slices.Index(severity, s.Outcome) {
			s.Outcome = outcome
		}
		seen[series] = true
		return err
	})
	return s, err
}

// checkedTables steps through the index from one name to the next, and so reads none of their history.
func checkedTables(tx *books.Tx, e task.Environment) (names []string, err error) {
	const least = `(SELECT min(table_name) FROM quality_checks WHERE workspace = $1 AND environment = $2`
	err = tx.Each(`WITH RECURSIVE checked (name) AS (SELECT `+least+`) UNION ALL SELECT `+least+` AND table_name > name) FROM checked WHERE name IS NOT NULL)
		SELECT name FROM checked WHERE name IS NOT NULL`, []any{tx.Workspace, string(e)}, func(scan books.Scan) error {
		names = append(names, "")
		return scan(&names[len(names)-1])
	})
	return names, err
}

// isMeant takes a table of the warehouse with or without its connection and its usual schema.
func isMeant(typed, name string) bool {
	typed = strings.TrimPrefix(strings.TrimSpace(typed), task.Warehouse+":")
	return strings.EqualFold(typed, name) || strings.EqualFold("main."+typed, name)
}
