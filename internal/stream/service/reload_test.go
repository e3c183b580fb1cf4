package service

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/internal/stream/spec"
)

type logged chan string

func (l logged) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestOnlyAGoodFileIsTakenUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pay.yaml")
	write := func(more string) {
		text := "sources:\n  db: postgres://clerk@127.0.0.1/pay\ntables:\n  orders:\n    from: public.orders\n" + more
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Error(err)
		}
	}
	write("")
	first, err := spec.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	asked, lines, done := make(chan os.Signal), make(logged, 3), errors.New("done")
	err = reloading(t.Context(), first, slog.New(slog.NewTextHandler(lines, nil)), asked, func(ctx context.Context, c *spec.Capture) error {
		if c.Tables[0].Partitions == 9 {
			return done
		}
		for _, more := range []string{"    partitions: many\n", "name: another\n", "    partitions: 9\n"} {
			if ctx.Err() != nil {
				t.Errorf("the capture was ended before the file with %q", more)
				return nil
			}
			write(more)
			asked <- os.Interrupt
			<-lines
		}
		<-ctx.Done()
		return nil
	})
	if !errors.Is(err, done) {
		t.Fatalf("got %v before the new file was in force", err)
	}
}
