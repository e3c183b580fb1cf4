package tieout_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout"
)

func TestResolverConfinesAPlan(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	inside := filepath.Join(root, "inside")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	host := listener.Addr().String()
	err = errors.Join(
		os.Mkdir(inside, 0o700),
		os.WriteFile(filepath.Join(inside, "a.csv"), []byte("id\n1\n"), 0o600),
		os.WriteFile(filepath.Join(root, "private.csv"), []byte("id\n1\n"), 0o600),
		os.WriteFile(filepath.Join(root, "private.yaml"), []byte("fields: {id: text}"), 0o600),
		os.Symlink(filepath.Join(root, "private.csv"), filepath.Join(inside, "link.csv")),
		os.WriteFile(filepath.Join(root, "connections.yaml"), fmt.Appendf(nil,
			"open: {url: 'sftp://u@%s', password: '${PRIVATE}'}\nshut: 'ftp://u:p@%[1]s/in'", host), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	resolver := &tieout.Resolver{Connections: filepath.Join(root, "connections.yaml"), Allow: func(a tieout.Access) error {
		if a.Kind == "file" && !a.Write && strings.HasPrefix(a.Name, inside) || a.Kind == "connection" && a.Name == "open" {
			return nil
		}
		return errors.New("outside the project")
	}}
	const query = ", query: select id from t order by id"
	for side, want := range map[string]string{
		"from: a.csv":          "",
		"from: ../private.csv": "read the file", "from: link.csv": "read the file", "from: '../*.csv'": "read the file", "from: '*.csv'": "read the file",
		"from: a.csv, checksum: ../private.csv":         "read the file",
		"from: a.csv, template: ../private.yaml":        "that this plan may read",
		"from: ../private.csv" + query:                  "read the file",
		"from: a.csv}\nwrite_back: {to: b.db, table: t": "write the file",
		"from: 'http://" + host + "/a.csv'":             "reach the host",
		"from: 'ftps://" + host + "/a.csv'":             "reach the host",
		"from: 'postgres://" + host + "/a'" + query:     "reach the host",
		"from: 'mysql://" + host + "/a'" + query:        "reach the host",
		"from: 'oracle://u@" + host + "/a'" + query:     "reach the host",
		"from: 'ftp://" + host + "/in/a.csv'":           "use the connection",
		"from: a.csv, connection: shut":                 "use the connection",
		"from: a.csv, connection: open":                 "read the secret",
	} {
		path := filepath.Join(inside, "plan.yaml")
		text := "match: [where: a.id = b.id]\nsides:\n  a: {from: a.csv, fields: {id: text}}\n  b: {fields: {id: text}, " + side + "}"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		plan, err := tieout.Load(path, tieout.Args{Date: "2026-01-31", Resolver: resolver})
		if err == nil {
			_, err = plan.Run(t.Context(), tieout.Options{Out: filepath.Join(root, "out")})
		}
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || !errors.Is(err, tieout.ErrRefused) && !strings.Contains(side, "template")) {
			t.Errorf("%s gives %v", side, err)
		}
	}
}
