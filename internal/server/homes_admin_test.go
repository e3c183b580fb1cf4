package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/homes"
)

type homesBody = map[string]any

func TestAConnectionKeepsItsSecrets(t *testing.T) {
	const secret, hook = "hunter2-${HOME}", "T01/unguessable"
	o := startHomes(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+secret || r.URL.Path != "/v1/"+hook || r.URL.Query().Get("key") != "k3y" {
			http.Error(w, "who is "+r.Header.Get("Authorization")+r.URL.Path, http.StatusUnauthorized)
		}
	}))
	defer service.Close()
	save := func(url string, secrets homesBody, status int, part string) {
		t.Helper()
		o.expect("administrator", "PUT /connections", homesBody{"name": "my-api", "url": url, "secrets": secrets}, status, part)
	}
	try := func(part string) string {
		t.Helper()
		return o.expect("administrator", "POST /connections/test", homesBody{"name": "MY_API"}, 200, part).Text
	}
	save(service.URL+"/v1?key=k3y", homesBody{"token": "stale-token", "secret_path": hook}, 200, "saved")
	try("not among the allowed hosts")
	o.expect("owner", "POST /server/hosts", homesBody{"host": service.URL, "workspace": "other"}, 200, "allowed")
	try("not among the allowed hosts")
	o.expect("owner", "POST /server/hosts", homesBody{"host": service.URL}, 200, "allowed")
	o.expect("owner", "POST /server/hosts", homesBody{"host": service.URL}, 200, `"changed":false`)
	shown := try("401")
	save(service.URL+"/v1", homesBody{"token": secret}, 200, "saved")
	try(`"works":true`)
	save(service.URL+"/v2", homesBody{}, 422, "give query and secret_path and token again")
	o.expect("administrator", "POST /connections/test", homesBody{"name": "my-api", "environment": "development"}, 200, "there is no connection")
	o.expect("outsider", "POST /workspaces/other/connections/test", homesBody{"name": "my-api"}, 200, "there is no connection")

	home, err := homes.Of(t.Context(), o.Session, task.Production)
	bookstest.Must(t, err)
	found, err := home.Resolver.Connection("my-api")
	bookstest.Must(t, err)
	shown += fmt.Sprint(found) + o.expect("developer", "GET /connections", nil, 200, `"secrets":["query","secret_path","token"]`).Text
	bookstest.Must(t, o.Session.Read(t.Context(), "test", func(tx *books.Tx) error {
		return tx.Each(`SELECT definition FROM workspace_connections UNION ALL SELECT detail FROM log`, nil, func(scan books.Scan) error {
			var text string
			err := scan(&text)
			shown += text
			return err
		})
	}))
	for _, part := range []string{"hunter2", "stale-token", "unguessable", "=k3y", ": k3y"} {
		if strings.Contains(shown, part) {
			t.Errorf("%s is in %s", part, shown)
		}
	}

	bookstest.Must(t, os.Remove(workspace.ConnectionsKey(o.Books)))
	try("is not on this machine")
	save(service.URL+"/v1?key=k3y", homesBody{"token": secret, "secret_path": hook}, 200, "saved")
	try(`"works":true`)
	o.expect("owner", "DELETE /server/hosts?host="+service.Listener.Addr().String(), nil, 200, "off the list")
	try("not among the allowed hosts")
	o.expect("administrator", "DELETE /connections?name=my_api", nil, 200, "removed")
	try("there is no connection")
}

func TestAConnectionCannotReachTheMachine(t *testing.T) {
	o := startHomes(t)
	for part, definition := range map[string]homesBody{
		"has no setting":         {"url": "s3://bucket", "settings": homesBody{"instance_role": "true"}},
		"may not have":           {"url": "postgres://db.example/shop?servicefile=x"},
		"not among the":          {"url": "sqlite:../../../books.db"},
		"not a key in PEM":       {"url": "sftp://bank.example", "secrets": homesBody{"private_key": "~/.ssh/id"}},
		"settings are shown":     {"url": "mysql://db.example/shop", "settings": homesBody{"password": "x"}},
		"of no kind":             {"url": "duckdb:x.duckdb"},
		"does not name one host": {"url": "postgres:///shop"},
		"a length of time":       {"url": "sftp://bank.example", "settings": homesBody{"timeout": "soon"}},
	} {
		definition["name"] = "x"
		o.expect("administrator", "PUT /connections", definition, 422, part)
	}
	service := httptest.NewTLSServer(http.NotFoundHandler())
	defer service.Close()
	o.expect("administrator", "PUT /connections", homesBody{"name": "x", "url": service.URL, "settings": homesBody{"ca_file": "~/ca.pem"}}, 200, "")
	o.expect("administrator", "POST /connections/test", homesBody{"name": "x"}, 200, "outside the workspace's files")
}

func TestWorkspacesAreSetUpThroughTheAPI(t *testing.T) {
	o, home := startHomes(t), t.TempDir()
	o.expect("owner", "POST /server/workspaces", homesBody{"name": "Other"}, 409, "already")
	o.expect("owner", "POST /server/workspaces", homesBody{"name": "a.development"}, 422, "cannot be named")
	o.expect("owner", "POST /server/workspaces", homesBody{"name": "财务", "administrator": "Li"}, 201, "li as its administrator")
	o.expect("owner", "GET /server/workspaces", nil, 200, `{"name":"财务","members":1,"administrators":["li"]}`)
	o.expect("owner", "GET /server/workspaces/none", nil, 404, "no workspace")

	place := "PATCH /server/workspaces/default"
	o.expect("administrator", "PATCH /settings", homesBody{"environment": "production", "home": home}, 422, "unexpected")
	o.expect("owner", place, homesBody{"environment": "production", "home": "relative"}, 422, "absolute")
	o.expect("owner", place, homesBody{"environment": "production", "home": home, "memory": "1GiB", "secrets": []string{"A_*, B"}}, 200, "No file is moved")
	o.expect("administrator", "PATCH /settings", homesBody{"environment": "production", "slots": 3}, 200, "")
	o.expect("viewer", "GET /settings", nil, 200, `"memory":1073741824,"secrets":["A_*","B"],"slots":3`)
	o.expect("viewer", "GET /settings", nil, 200, "on the server", "Accept", "text/plain")
	o.expect("operator", "PUT /files/content?path=a.csv", "1", 200, "")
	_, err := os.Stat(filepath.Join(home, "a.csv"))
	bookstest.Must(t, err)

	o.expect("administrator", "POST /members", homesBody{"name": "Wang", "roles": []string{"operator", "approver"}}, 200, "")
	o.expect("administrator", "PUT /members", homesBody{"name": "wang", "roles": []string{"developer"}}, 200, "wang is developer")
	o.expect("administrator", "PUT /members", homesBody{"name": "administrator"}, 422, "last administrator")
	o.expect("viewer", "GET /members?after=viewer", nil, 200, `"members":[{"name":"wang","roles":["developer"]}]`)
	o.expect("administrator", "DELETE /members?name=wang", nil, 200, "no longer")
	o.expect("owner", "POST /server/workspaces/default/administrators", homesBody{"name": "viewer"}, 200, "administrator")

	o.expect("owner", place+"/books", homesBody{"retention": "400d"}, 200, "400d")
	o.expect("viewer", "GET /books", nil, 200, `"retention":"400d"`)
	o.expect("administrator", "POST /books/prune", nil, 200, "dates_pruned")
	o.expect("owner", "POST /server/backup", homesBody{"file": filepath.Join(home, "all.backup")}, 422, "could download it")
	copied := filepath.Join(t.TempDir(), "all.backup")
	bookstest.Must(t, os.WriteFile(copied, []byte(o.expect("owner", "POST /server/backup/download", nil, 200, "").Text), 0o600))
	archive, err := upkeep.OpenArchive(t.Context(), copied)
	bookstest.Must(t, err)
	defer archive.Close()
	restored := bookstest.New(t)
	_, err = upkeep.Restore(t.Context(), restored, archive, false)
	bookstest.Must(t, err)
	if hosts, err := workspace.ListHosts(t.Context(), restored); err != nil || !hosts.Served {
		t.Errorf("restored books are not confined: %v", err)
	}
}
