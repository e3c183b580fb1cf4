// Package accesstable holds a server to the tables of who may use what. The tests and the drill share it.
package accesstable

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/server/api"
)

// Callers are the words of a table: someone who is not signed in, each role in the workspace default,
// the administrator of another workspace, and that of the server.
var Callers = []string{"nobody", "viewer", "operator", "developer", "approver", "administrator", "outsider", "owner"}

// Send returns the status that one of the Callers gets for a request with no body.
type Send func(who, method, path string) (int, error)

// Table has the callers who may use each operation.
type Table map[string][]string

// Read joins the text files of a folder. Each line is an operation, and then who may use it.
func Read(dir string) (Table, error) {
	table := Table{}
	files, err := filepath.Glob(filepath.Join(dir, "*.txt"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
				table[words[0]] = words[1:]
			}
		}
	}
	return table, err
}

// Operation is one of an OpenAPI document, with a path in the workspace default.
type Operation struct {
	OperationID, Method, Path string
	Tags                      []string
}

// Operations lists those of a document.
func Operations(document []byte) (all []Operation, err error) {
	var parsed struct {
		Paths map[string]map[string]Operation
	}
	err = json.Unmarshal(document, &parsed)
	for path, methods := range parsed.Paths {
		for method, op := range methods {
			op.Method, op.Path = strings.ToUpper(method), filled(path)
			all = append(all, op)
		}
	}
	slices.SortFunc(all, func(a, b Operation) int { return strings.Compare(a.OperationID, b.OperationID) })
	return all, err
}

var parameter = regexp.MustCompile(`\{[\w.]+\}`)

func filled(pattern string) string {
	return parameter.ReplaceAllString(strings.NewReplacer("{workspace}", "default", "{$}", "").Replace(pattern), "1")
}

// Check tries every operation as every caller. The table must have just these operations.
func (t Table) Check(operations []Operation, send Send) (err error) {
	for _, op := range operations {
		allowed, listed := t[op.OperationID]
		if !listed {
			err = errors.Join(err, fmt.Errorf("%s is not in the table", op.OperationID))
			continue
		}
		for _, who := range Callers {
			want := http.StatusForbidden
			if slices.Contains(allowed, who) {
				want = http.StatusUnprocessableEntity
			} else if who == "nobody" {
				want = http.StatusUnauthorized
			}
			// The unknown parameter stops whoever is let in, before anything is done.
			err = errors.Join(err, send.expect(who, op.Method, op.Path+"?unknown=1", want))
		}
	}
	for id := range t {
		if !slices.ContainsFunc(operations, func(op Operation) bool { return op.OperationID == id }) {
			err = errors.Join(err, fmt.Errorf("%s is in the table, but is no operation", id))
		}
	}
	return err
}

// entrances are the pages for someone who has not signed in.
var entrances = []string{"/sign-in", "/sign-in/callback", "/set-up", "/invitation", "/reset"}

// CheckPages goes by their addresses, and not by what they say they need: all but the entrances
// send nobody to sign in, and those of the workspace and of the server refuse the outsider.
func CheckPages(pages []api.Endpoint, send Send) (err error) {
	for _, page := range pages {
		method, path := page.Described().Verb(), filled(page.Described().Pattern())
		if !slices.Contains(entrances, path) {
			err = errors.Join(err, send.expect("nobody", method, path, http.StatusSeeOther))
		}
		if strings.HasPrefix(path, "/w/") || strings.HasPrefix(path, "/server") {
			err = errors.Join(err, send.expect("outsider", method, path, http.StatusForbidden))
		}
	}
	return err
}

func (send Send) expect(who, method, path string, want int) error {
	got, err := send(who, method, path)
	if err == nil && got != want {
		err = fmt.Errorf("%s %s gives %s %d, not %d", method, path, who, got, want)
	}
	return err
}
