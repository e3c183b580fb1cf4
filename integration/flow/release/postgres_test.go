//go:build integration

package release

import (
	"os"
	"os/exec"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books/bookstest"
)

func TestTheSuiteOnPostgres(t *testing.T) {
	t.Parallel()
	s := servers.For(t, servers.Postgres)
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "../../../internal/flow/release", "../../../internal/flow/version")
	cmd.Env = append(os.Environ(), "TIEOUT_TEST_POSTGRES="+servers.PostgresURL(s, "postgres"))
	bookstest.Must(t, servers.Run(cmd))
}
