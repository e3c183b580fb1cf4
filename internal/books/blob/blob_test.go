package blob

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tieout/tieout/internal/digest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store {
	s, err := Open(t.Context(), t.TempDir(), nil)
	must(t, err)
	must(t, s.Reach(t.Context()))
	return s
}

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func TestFilesComeBack(t *testing.T) {
	s := newStore(t)
	for _, size := range []int{0, 1, 9<<20 + 5} {
		want := noise(size)
		f, err := s.Add(t.Context(), bytes.NewReader(want))
		must(t, err)
		var got bytes.Buffer
		if must(t, s.Copy(t.Context(), &got, f.Digest)); f != (File{digest.Of(want), int64(size)}) || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%d bytes are stored as %v, and %d come back", size, f, got.Len())
		}
		f, err = s.Put(t.Context(), func(w io.Writer) error { _, err := w.Write(want); return err })
		must(t, err)
		got.Reset()
		if must(t, s.Get(t.Context(), f.Digest, func(r io.Reader) error { _, err := got.ReadFrom(r); return err })); !bytes.Equal(got.Bytes(), want) {
			t.Errorf("of %d bytes that were compressed, %d come back", size, got.Len())
		}
	}
}

func TestDamageShows(t *testing.T) {
	s := newStore(t)
	put := func() File {
		f, err := s.Put(t.Context(), func(w io.Writer) error { _, err := w.Write(noise(500_000)); return err })
		must(t, err)
		return f
	}
	f := put()
	path := filepath.Join(s.where, f.Digest)
	sound, err := os.ReadFile(path)
	must(t, err)
	readAll := func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err }
	for name, content := range map[string][]byte{
		"empty": nil, "cut": sound[:len(sound)-1], "longer": append(bytes.Clone(sound), 0), "changed": append([]byte("x"), sound[1:]...),
	} {
		must(t, os.WriteFile(path, content, 0o666))
		for _, read := range []func(io.Reader) error{readAll, func(io.Reader) error { return nil }} {
			if err := s.Get(t.Context(), f.Digest, read); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s gives %v", name, err)
			}
		}
	}
	put() // mends it
	must(t, s.Get(t.Context(), f.Digest, readAll))
	must(t, os.Remove(path))
	for _, name := range []string{f.Digest, "..", ""} {
		if _, err := s.Open(t.Context(), name); !errors.Is(err, ErrMissing) {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func TestEachWriteMayFail(t *testing.T) {
	s := newStore(t)
	for failing := 1; ; failing++ {
		changes := 0
		s.medium.(*folder).disk.Before = func() error {
			if changes++; changes == failing {
				return syscall.ENOSPC
			}
			return nil
		}
		_, err := s.Add(t.Context(), bytes.NewReader(noise(100_000)))
		if changes < failing {
			must(t, err)
			return
		}
		if left, _ := os.ReadDir(s.where); err == nil || !strings.Contains(err.Error(), "free some space") || len(left) > 0 {
			t.Fatalf("failing change %d gives %v, and leaves %v", failing, err, left)
		}
	}
}
