package logfile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
)

// world is a writer, a rotator, and a follower that is killed now and then.
type world struct {
	t       *testing.T
	random  *rand.Rand
	options Options
	path    string
	clock   time.Time // of the files
	written []string
	rest    string // of a half-written line
	rotated int

	follower *Follower
	progress *Progress
	stored   Progress
	notes    map[int][]byte
	got      []string
}

func (w *world) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) put(path, text string, flag int) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|flag, 0o600)
	w.must(err)
	_, err = f.WriteString(text)
	w.clock = w.clock.Add(time.Second)
	w.must(errors.Join(err, f.Close(), os.Chtimes(path, w.clock, w.clock)))
}

func (w *world) write() {
	text := w.rest
	for range 1 + w.random.IntN(3) {
		w.written = append(w.written, fmt.Sprint(len(w.written), ",", strings.Repeat("x", w.random.IntN(600))))
		text += w.written[len(w.written)-1] + "\n"
	}
	cut := len(text) - w.random.IntN(2)*w.random.IntN(4)
	w.put(w.path, text[:cut], os.O_APPEND)
	w.rest = text[cut:]
}

func (w *world) rotate() {
	w.put(w.path, w.rest, os.O_APPEND)
	w.rest, w.rotated = "", w.rotated+1
	old := fmt.Sprint(w.path, ".", w.rotated)
	text, err := os.ReadFile(w.path)
	w.must(err)
	switch w.random.IntN(3) {
	case 0:
		w.must(os.Rename(w.path, old))
	case 1:
		w.put(old, string(text[:len(text)/2]), 0)
		w.perhapsPass()
		w.put(old, string(text[len(text)/2:]), os.O_APPEND)
		w.perhapsPass()
	default:
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
		_, _ = packer.Write(text)
		w.must(packer.Close())
		w.put(old+".gz", packed.String(), 0)
		w.perhapsPass()
		w.must(os.Remove(w.path))
	}
	w.perhapsPass()
	header := "n,filler\n"
	if w.rotated%2 == 0 && len(w.got) > 0 {
		header = "" // its writer does not know that the file is new
	}
	w.put(w.path, header, os.O_TRUNC)
}

func (w *world) restart() {
	if w.follower != nil {
		w.follower.Close()
	}
	var known []Known
	for _, number := range slices.Sorted(maps.Keys(w.notes)) {
		known = append(known, Known{})
		w.must(json.Unmarshal(w.notes[number], &known[len(known)-1]))
	}
	w.progress = new(w.stored)
	w.follower = New(w.options, w.progress, known)
}

func (w *world) perhapsPass() {
	if w.random.IntN(2) == 0 {
		w.pass(w.random.IntN(8))
	}
}

// pass is killed after some lines, if there are so many.
func (w *world) pass(lines int) (whole bool) {
	killed := false
	asOf, _ := w.follower.Pass(Receiver{
		Line: func(l Line) bool {
			if l.Unfinished || string(l.Header) != "n,filler" {
				w.t.Errorf("%s is under %.20q, or unfinished", l.Position, l.Header)
			}
			w.got, lines = append(w.got, string(l.Text)), lines-1
			killed = lines == 0
			return !killed
		},
		Lost: func(_, problem string) { w.t.Error(problem) },
	})
	for number, k := range w.follower.Changed() {
		w.notes[number], _ = json.Marshal(k)
	}
	if w.stored = *w.progress; killed || w.random.IntN(5) == 0 {
		w.restart()
	}
	return !asOf.IsZero()
}

type oneHeader struct{}

func (oneHeader) IsHeader(line []byte) bool { return string(line) == "n,filler" }
func (oneHeader) IsTitle(_, _ []byte) bool  { return false }
func (oneHeader) Fits(_, _ []byte) bool     { return true }

func TestEveryLineComesOnceAndInOrder(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dir := t.TempDir()
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), path: filepath.Join(dir, "pay.csv"), notes: map[int][]byte{}, clock: time.Now().Add(-time.Hour)}
			w.options = Options{Resolver: new(connect.Resolver), Glob: w.path + strings.Repeat("*", int(seed%2)), Scratch: t.TempDir(), MostLine: 1000, Headers: oneHeader{}}
			w.stored.Horizon = w.clock.UnixMicro()
			w.put(w.path, "n,filler\n", 0)
			w.restart()
			w.pass(-1)
			for range 40 {
				if w.random.IntN(4) == 0 {
					w.rotate()
				} else {
					w.write()
				}
				w.perhapsPass()
			}
			w.put(w.path, w.rest, os.O_APPEND)
			if !w.pass(-1) || !slices.Equal(w.got, w.written) {
				t.Errorf("got %.4s\nwant %.4s", w.got, w.written)
			}
			w.follower.Close()
		})
	}
}

func TestWhatIsLeftBehind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pay.log")
	w := &world{t: t, clock: time.Now()}
	f := New(Options{Resolver: new(connect.Resolver), Glob: path, MostLine: 100}, &Progress{}, nil)
	defer f.Close()
	expect := func(want string) {
		t.Helper()
		var got []string
		f.Pass(Receiver{Line: func(l Line) bool {
			got = append(got, fmt.Sprint(string(l.Text), l.Unfinished))
			return true
		}})
		if strings.Join(got, " ") != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	w.put(path, "a\n", 0)
	expect("afalse")
	w.put(path, strings.Repeat("\x00", 5000)+"b\n", os.O_TRUNC) // truncated under a writer that does not append
	expect("bfalse")
	w.put(path, "c\nhalf", os.O_APPEND)
	w.must(os.Remove(path))
	expect("cfalse")
	f.files[0].grew = time.Now().Add(-2 * rotatedPatience)
	expect("halftrue")
}
