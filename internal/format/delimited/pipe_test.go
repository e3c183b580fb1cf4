//go:build unix

package delimited

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/format"
)

func readPipe(t *testing.T, content string, fields []format.Field) reading {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	go func() { written <- os.WriteFile(path, []byte(content), 0o600) }()
	r := drain(t, mustOpen(t, path, fields, Tuning{}), 2)
	if err := <-written; err != nil {
		t.Fatal(err)
	}
	if sum := digest.Of([]byte(content)); r.stats.Digest != sum || r.bytes != int64(len(content)) {
		t.Errorf("read %d bytes with digest %s, want %d with %s", r.bytes, r.stats.Digest, len(content), sum)
	}
	return r
}

func TestAShortPipeReadsLikeAFile(t *testing.T) {
	got := readPipe(t, "paid;x\n1.250;\n2,50;\n", fieldsOf("paid:decimal(2)")).String()
	if want := "2 [\"1250.00\"]\n3 [\"2.50\"]\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestALongPipeNeedsItsDecimalMarkStated(t *testing.T) {
	rows := strings.Repeat("1.50;"+strings.Repeat("x", 1018)+"\n", headLimit>>10+100)
	got := readPipe(t, "paid;x\n"+rows+"2,50;\n", fieldsOf("paid:decimal(2)")).records
	if len(got) != headLimit>>10+101 {
		t.Fatalf("got %d records", len(got))
	}
	if last := got[len(got)-1].String(); got[0].String() != `2 ["1.50"]` || !strings.HasSuffix(last, `set decimal: "," on this side`) {
		t.Errorf("got %v first and %s last", got[0], last)
	}
}

func TestAShortPipeMayBePacked(t *testing.T) {
	got := readPipe(t, gzipped(ambiguous(1), 1), fieldsOf("paid:decimal(2)")).String()
	if want := "2 [\"1250.00\"]\n3 [\"2.50\"]\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestALongPackedPipeIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	succeed(0, unix.Mkfifo(path, 0o600))
	stored := gzipped(strings.Repeat("x", headLimit), 0)
	go func() { _ = os.WriteFile(path, []byte(stored), 0o600) }() // the reader may hang up first
	if got := read(t, path, idAndPaid, format.Options{}); got.err == nil || !strings.Contains(got.err.Error(), "unpack it into the pipe") {
		t.Errorf("got %v", got)
	}
}
