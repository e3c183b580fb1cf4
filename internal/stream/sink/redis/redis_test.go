package redis

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

func TestSuite(t *testing.T) {
	sinktest.Run(t, sinktest.Harness{Atomic: true, New: func(t *testing.T, o sink.Options) sinktest.Target {
		o.Spec.URL = "redis://" + miniredis.RunT(t).Addr() + "/2"
		return sinktest.Target{Open: func() (sink.Sink, error) { return Open(t.Context(), o) }}
	}})
}

var schema = change.NewSchema(change.Schema{
	Table: "trades", Columns: []change.Column{{Name: "id", Kind: change.Text}, {Name: "memo", Kind: change.Text}}, Key: []int{0}, Namespaced: true,
})

func claimed(t *testing.T) (*miniredis.Miniredis, sink.Copy) {
	server, o := miniredis.RunT(t), sinktest.Options(t)
	o.Capture.Name, o.Spec.URL, o.Spec.Into = "pay", "redis://"+server.Addr(), "live:{table}"
	s, err := Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	if _, err := s.Claim(t.Context()); err != nil {
		t.Fatal(err)
	}
	key := change.RowOf("咖:1%\xff")
	row := change.Change{Op: change.Insert, Schema: schema, Namespace: "eu", Key: key, After: change.AppendNull(key)}
	if err := s.Apply(t.Context(), &feed.Batch{Changes: []change.Change{row}, Position: "1"}); err != nil {
		t.Fatal(err)
	}
	return server, s
}

func TestKeysAreAsTheManualSays(t *testing.T) {
	server, s := claimed(t)
	want := []string{"live:trades:eu:咖%3A1%25%FF", "tieout.sinks.pay.copy"}
	if fields, _ := server.HKeys(want[0]); !slices.Equal(server.Keys(), want) || !slices.Equal(fields, []string{"id"}) {
		t.Fatalf("the keys are %q, and the row has %q", server.Keys(), fields)
	}
	server.HSet("live:trades:stray", "id", "1")
	err := s.Scan(t.Context(), schema, func(*change.Change) error { return nil })
	if _, stopped := errors.AsType[*sink.Stop](err); !stopped || !strings.Contains(err.Error(), "live:trades:stray") {
		t.Fatalf("a key that names no row: %v", err)
	}
}

func TestAServerThatWentBackIsNotWrittenPast(t *testing.T) {
	server, s := claimed(t)
	server.HSet("tieout.sinks.pay.copy", "state", `{"format":1,"position":"0"}`)
	if err := s.Apply(t.Context(), &feed.Batch{Position: "2"}); err == nil {
		t.Fatal("the changes between the two positions were skipped")
	}
	if position, err := s.Claim(t.Context()); position != "0" || err != nil {
		t.Fatal(position, err)
	}
	server.HSet("tieout.sinks.pay.copy", "state", `{"format":2}`)
	if _, err := s.Claim(t.Context()); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Fatal(err)
	}
}
