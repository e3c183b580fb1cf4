//go:build integration

package invariant_test

import (
	"bytes"
	"database/sql"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/integration/servers"
)

// The example checks its own findings, and fails unless they are just the faults that it planted.
func TestThePrizeDrawOnRealDatabases(t *testing.T) {
	program := filepath.Join(t.TempDir(), "prize-draw")
	if err := servers.Run(exec.CommandContext(t.Context(), "go", "build", "-o", program, "github.com/tieout/tieout/examples/prize-draw")); err != nil {
		t.Fatal(err)
	}
	const schemas = "SELECT count(*) FROM information_schema.schemata WHERE schema_name LIKE 'draw%'"
	for name, c := range map[string]struct {
		spec servers.Spec
		url  func(*servers.Server) string
		open func(*servers.Server) (*sql.DB, error)
		left string
	}{
		"postgres": {
			servers.LogicalPostgres, func(s *servers.Server) string { return servers.PostgresURL(s, "postgres") }, servers.OpenPostgres,
			"SELECT count(*) + (" + schemas + ") FROM pg_replication_slots",
		},
		"mysql": {servers.BinlogMySQL(), func(s *servers.Server) string { return "mysql://root@" + s.Addr }, servers.OpenMySQL, schemas},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := servers.For(t, c.spec)
			out, err := exec.CommandContext(t.Context(), program, "-database", c.url(server), "-moves", "200", "-dir", filepath.Join(t.TempDir(), "draw")).CombinedOutput()
			if err != nil || !bytes.Contains(out, []byte("Each of the 10 faults was reported once")) {
				t.Fatalf("%v, after:\n%s", err, out)
			}
			db, err := c.open(server)
			if err != nil {
				t.Fatal(err)
			}
			var left int
			if err := db.QueryRowContext(t.Context(), c.left).Scan(&left); err != nil || left != 0 {
				t.Errorf("%d schemas and slots are left: %v", left, err)
			}
			if err := db.Close(); err != nil {
				t.Error(err)
			}
		})
	}
}
