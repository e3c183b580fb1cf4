package server_test

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server/accesstable"
	"github.com/tieout/tieout/internal/server/console"
	"github.com/tieout/tieout/internal/server/servertest"
)

func TestEveryRouteAnswersAsTheTableSays(t *testing.T) {
	s := servertest.Start(t)
	send := func(who, method, path string) (int, error) {
		return s.Send(strings.TrimPrefix(who, "nobody"), method, path, nil).StatusCode, nil
	}
	table, err := accesstable.Read("testdata/access")
	bookstest.Must(t, err)
	operations, err := accesstable.Operations([]byte(s.Send("", "GET", "/api/v1/openapi.json", nil).Text))
	bookstest.Must(t, err)
	bookstest.Must(t, table.Check(operations, send))
	bookstest.Must(t, accesstable.CheckPages(console.Pages(), send))

	for want, wrong := range map[string]accesstable.Table{
		"list-breaks is not in the table":           {},
		"gives outsider 403, not 422":               {"list-breaks": {"outsider"}},
		"gives viewer 422, not 403":                 {"list-breaks": {"operator"}},
		"gone is in the table, but is no operation": {"gone": nil},
	} {
		if err := wrong.Check(operations, send); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the table %v does not fail with %q", wrong, want)
		}
	}
}
