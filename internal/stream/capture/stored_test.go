package capture_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/status"
)

// The sample is a journal in the first format, with a move that has been switched. It is never made again.
func TestTheFirstFormatOpens(t *testing.T) {
	w, dir := &world{T: t}, t.TempDir()
	packed, err := os.ReadFile("testdata/format1.db.gz")
	w.must(err)
	unpacking, err := gzip.NewReader(bytes.NewReader(packed))
	w.must(err)
	stored, err := io.ReadAll(unpacking)
	w.must(err)
	w.must(os.WriteFile(filepath.Join(dir, "journal.db"), stored, 0o600))
	b, err := journal.Open(t.Context(), dir, 0)
	w.must(err)
	defer b.Close()

	f, err := feed.Open(t.Context(), b, bus.Start{Streams: []string{"trades"}})
	w.must(err)
	defer f.Close()
	want := []string{
		"delete a:2 2.00>", "insert a:3 >3.00", "read a:1 >1.00", "read a:2 >2.00", "read b:2 >20.00",
		"truncate :b/pay.trade >", "update a:1 1.00>1.50", "update a:1 1.50>1.75",
	}
	var got []string
	for len(got) < len(want) {
		batch, err := f.Next(t.Context())
		w.must(err)
		for _, c := range batch.Changes {
			var amounts [2]string
			for i, image := range [][]byte{c.Before, c.After} {
				if len(image) > 0 {
					amounts[i] = spell(image[2:])
				}
			}
			got = append(got, fmt.Sprintf("%s %s:%s %s>%s", c.Op, c.Namespace, spell(c.Key), amounts[0], amounts[1]))
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the changes are %q", got)
	}

	view := &state.View{Notes: b.Notes()}
	w.configure([]string{"a", "b"}, func(*spec.Table) {})
	now, err := status.Read(w.control.Capture, view, time.Now())
	w.must(err)
	held, err := state.Holdings.Copy(view, "b")
	w.must(err)
	if table := now.Tables[0]; table.Safe.IsZero() || table.Partitions != 4 || table.Shards[0].State != status.Moving ||
		now.Sources[0].Changes != 5 || now.Sources[0].Position == "" || now.Moves[0].Phase != state.Switched {
		t.Errorf("the status is %+v", now)
	}
	if homes := held.Shards[0].Homes; !slices.Equal(homes, []state.Home{{Where: "id % 2 = 1", Namespace: "a"}}) {
		t.Errorf("the moved rows' homes are %+v", homes)
	}
}
