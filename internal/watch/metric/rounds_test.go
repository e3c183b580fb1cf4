package metric

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/metric/follow"
	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
	"github.com/tieout/tieout/internal/watch/spec"
)

// The server starts when the streams' beginnings are long past and the safe point stands still, so only a restatement can tell it the rows.
func TestAServerThatStartsLate(t *testing.T) {
	w := roundstest.New(t, 1, "")
	file, err := spec.Parse("w.yaml", []byte("inputs: {a: {}}\nmetrics: {first: 'select left(id, 2) as start, count(*) from a group by 1'}"), plan.Args{})
	w.Must(err)
	part := Read(file)
	w.Must(file.Err())
	w.Start(part.Jobs...)
	w.Write("a", 20, 20)
	w.CatchUp()
	w.Now += 30 * 60e6
	w.CatchUp()

	ctx, cancel := context.WithCancel(w.Ctx)
	mux := http.NewServeMux()
	stop, err := part.Serve(ctx, w.Board, mux)
	w.Must(err)
	server := httptest.NewServer(mux)
	defer func() { cancel(); server.Close(); stop() }()

	c := follow.Copy{Metric: "first", URLs: []string{server.URL}}
	for through := w.Now; ; through = w.Safe(roundstest.Tables...) {
		w.Must(c.Follow(ctx, func(m *follow.Message) bool { return m.Through.UnixMicro() < through }))
		got, want := map[string]int{}, map[string]int{}
		for _, row := range c.Rows {
			values, err := row.Values()
			w.Must(err)
			var count int
			_, err = fmt.Sscan(values["count"], &count)
			w.Must(err)
			got[values["start"]] = count
		}
		for _, written := range w.Written {
			key, _ := written.Key.Next()
			want[string(key[:2])] += map[change.Op]int{change.Insert: 1, change.Delete: -1}[written.Op]
		}
		if maps.DeleteFunc(want, func(_ string, count int) bool { return count == 0 }); !maps.Equal(got, want) || c.Snapshots != 1 {
			t.Fatalf("after %d snapshots the counts are %v, and should be %v", c.Snapshots, got, want)
		}
		if c.Connections == 3 {
			return
		}
		w.Write("a", 5, 20)
	}
}
