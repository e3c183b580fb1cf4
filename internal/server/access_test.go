package server_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/server/servertest"
)

// Each line of testdata/access is an operation, and then who may use it.
func TestEveryRouteAnswersAsTheTableSays(t *testing.T) {
	s := servertest.Start(t)
	table := map[string][]string{}
	files, _ := filepath.Glob("testdata/access/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		bookstest.Must(t, err)
		for line := range strings.Lines(string(text)) {
			if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
				table[words[0]] = words[1:]
			}
		}
	}
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	bookstest.Must(t, json.Unmarshal([]byte(s.Send("", "GET", "/api/v1/openapi.json", nil).Text), &document))
	for path, methods := range document.Paths {
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.Replace(path, "{workspace}", "default", 1), "1")
		for method, op := range methods {
			allowed, listed := table[op.OperationID]
			if delete(table, op.OperationID); !listed {
				t.Errorf("%s is not in the table", op.OperationID)
				continue
			}
			for _, who := range []string{"nobody", "viewer", "operator", "developer", "approver", "administrator", "outsider", "owner"} {
				// The unknown parameter stops whoever is let in, before anything is done.
				got := s.Send(strings.TrimPrefix(who, "nobody"), strings.ToUpper(method), path+"?unknown=1", nil).StatusCode
				want := http.StatusForbidden
				if slices.Contains(allowed, who) {
					want = http.StatusUnprocessableEntity
				} else if who == "nobody" {
					want = http.StatusUnauthorized
				}
				if got != want {
					t.Errorf("%s gives %s %d, not %d", op.OperationID, who, got, want)
				}
			}
		}
	}
	for id := range table {
		t.Errorf("%s is in the table, but is no operation", id)
	}
}
