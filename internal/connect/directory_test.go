package connect

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConnectionsAreReadAgainOnlyWhenTheyChange(t *testing.T) {
	r := &Resolver{Connections: filepath.Join(t.TempDir(), "connections.yaml")}
	write := func(user string) {
		var text strings.Builder
		for i := range 10_000 {
			fmt.Fprintf(&text, "pay-%d: mysql://%s@${SITE}-%d.example\n", i, user, i)
		}
		if err := os.WriteFile(r.Connections, []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(host, user string) *directory {
		t.Helper()
		c, err := r.ConnectionFor(&url.URL{Scheme: "mysql", Host: host})
		if err != nil || c.Name != "pay-9999" || c.User != user {
			t.Fatalf("got %+v, %v", c, err)
		}
		return lastDirectory.Load()
	}
	t.Setenv("SITE", "east")
	write("ann")
	if first := expect("east-9999.example", "ann"); first != expect("east-9999.example", "ann") {
		t.Error("the same file was parsed again")
	}
	write("bob")
	expect("east-9999.example", "bob")
	t.Setenv("SITE", "west")
	expect("west-9999.example", "bob")
}
