package warehouse

import (
	"context"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

func openBoard(t *testing.T, address string) (*target, *board.Board) {
	w, err := spec.Parse(filepath.Join(t.TempDir(), "w.yaml"), []byte("wide: {a: {}}\nwarehouses: {main: '"+address+"'}"), plan.Args{})
	if err != nil {
		t.Fatal(err)
	}
	var main *target
	w.Each("warehouses", "", func(name string, key, value *plan.Node) { main = readTarget(w, name, key, value, []string{"a"}) })
	b, err := board.Open(t.Context(), new(connect.Resolver), w, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return main, b
}

func troubleOf(b *board.Board) string {
	if trouble, _ := board.Duties.Get(b.View, "warehouse/main"); trouble != nil {
		return trouble.Problem
	}
	return ""
}

func TestALoadThatHangsIsShownAndGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		main, b := openBoard(t, "mysql://dwh.example/reports")
		main.slowAfter, main.firstLimit = time.Second, 10*time.Second
		answer := make(chan struct{})
		defer close(answer)
		// Each try has loads whose lots take so many seconds each, and then one that not even its context ends.
		for _, try := range []struct {
			lots  []int
			limit int
		}{{nil, 10}, {nil, 20}, {[]int{35, 35}, 10}} {
			var hung time.Time
			err := main.attend(t.Context(), b, func(_ context.Context, _ *board.Board, v *vigil) error {
				for _, lot := range try.lots {
					v.tell(loading)
					time.Sleep(time.Duration(lot) * time.Second)
				}
				if try.lots != nil {
					v.tell("")
					if time.Sleep(time.Minute); troubleOf(b) != "" {
						t.Errorf("after a slow load the trouble stays: %s", troubleOf(b))
					}
				}
				return v.await(loading, func() error {
					hung = time.Now()
					b.NoteTrouble(t.Context(), "warehouse/main", nil)
					if time.Sleep(2 * time.Second); !strings.Contains(troubleOf(b), "warehouse main has not answered a load for 1s") {
						t.Errorf("the trouble is %q", troubleOf(b))
					}
					<-answer
					return nil
				})
			})
			if waited := time.Since(hung) - parting; err == nil || !strings.Contains(err.Error(), "given up") || waited != time.Duration(try.limit)*time.Second {
				t.Errorf("after %v, and not %d s, it gave: %v", waited, try.limit, err)
			}
		}
	})
}

func TestAServerThatNeverAnswersIsGivenUp(t *testing.T) {
	for _, scheme := range []string{"postgres", "mysql"} {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Close() })
		go func() {
			for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}
		}()
		main, b := openBoard(t, scheme+"://loader@"+server.Addr().String()+"/reports")
		main.slowAfter = 200 * time.Millisecond
		if err := main.run(t.Context(), b); err == nil || !strings.Contains(err.Error(), "has not answered a new connection for 200ms, so that was given up") {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}
