//go:build unix

package replay_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tieout/tieout/internal/recon/replay"
)

func TestAPipeIsNotWaitedFor(t *testing.T) {
	t.Chdir(t.TempDir())
	const content = "id\nA\n"
	must(t, unix.Mkfifo("shop.csv", 0o644))
	go func() { _ = os.WriteFile("shop.csv", []byte(content), 0o644) }()
	runFrom(t, "from: shop.csv", nil)
	refused(t, replay.Options{}, false, "this input is a pipe")

	must(t, os.Remove("shop.csv"))
	must(t, os.WriteFile("shop.csv", []byte(content), 0o644))
	_, err := readLeft(t, "out", replay.Options{})
	must(t, err)
}
