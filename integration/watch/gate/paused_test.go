//go:build integration

package gate

import (
	"context"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
)

func TestAPausedWriterLosesItsTurn(t *testing.T) {
	t.Setenv("TIEOUT_TEST_POSTGRES", servers.PostgresURL(servers.For(t, servers.Postgres), "postgres"))
	where := bookstest.Where(t)
	successor := bookstest.Open(t, where, books.Options{Create: true, Files: t.TempDir()})
	paused := bookstest.Open(t, where, books.Options{MostIdle: 300 * time.Millisecond})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	err := paused.Write(t.Context(), "test", func(tx *books.Tx) error {
		must(t, successor.Write(ctx, "test", func(*books.Tx) error { return nil }))
		_, err := tx.Log("test", "late", nil)
		return err
	})
	if err == nil {
		t.Error("the paused writer has committed after its successor")
	}
}
