package metrics

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/status"
)

func scrape(t *testing.T, s *status.Status, failure error) (code int, ours string) {
	t.Helper()
	server, err := Serve("0", func(context.Context) (*status.Status, error) { return s, failure })
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if !server.Addr.(*net.TCPAddr).IP.IsLoopback() {
		t.Errorf("a bare port listens at %v", server.Addr)
	}
	response, err := http.Get("http://" + server.Addr.String() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(body)) {
		if line, ok := strings.CutPrefix(line, "tieout_capture_"); ok {
			ours += strings.Replace(line, `capture="pay",`, "", 1)
		}
	}
	return response.StatusCode, ours
}

func TestAStoppedSourceIsNamed(t *testing.T) {
	now := time.Unix(1000, 0)
	ago := func(seconds int64) time.Time { return time.Unix(now.Unix()-seconds, 0) }
	_, got := scrape(t, &status.Status{
		Capture: "pay", At: now,
		Tables: []status.Table{
			{Name: "orders", Safe: ago(1), HeldBy: "east", Partitions: 4, Shards: []status.Shard{{State: status.Running}, {State: status.Running}}},
			{Name: "trades", Stalled: true, HeldBy: "west", Partitions: 8},
		},
		Sources: []status.Source{{Name: "east", State: status.Running, Safe: ago(1), Changes: 7}, {Name: "west", State: status.Stopped, Retained: 4096}},
		Sinks:   []status.Sink{{Name: "lake", State: status.Running, Safe: ago(30), Changes: 5}},
	}, nil)
	const want = `healthy{capture="pay"} 0
sink_changes_total{sink="lake"} 5
sink_lag_seconds{sink="lake"} 30
sink_state{sink="lake",state="running"} 1
source_changes_total{source="east"} 7
source_changes_total{source="west"} 0
source_lag_seconds{source="east"} 1
source_retained_log_bytes{source="east"} 0
source_retained_log_bytes{source="west"} 4096
source_state{source="east",state="running"} 1
source_state{source="west",state="stopped"} 1
table_held_by{source="west",table="trades"} 1
table_lag_seconds{table="orders"} 1
table_partitions{table="orders"} 4
table_partitions{table="trades"} 8
table_safe_point_timestamp_seconds{table="orders"} 999
table_shards{state="running",table="orders"} 2
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAScrapeFailsWithoutTheBus(t *testing.T) {
	if code, ours := scrape(t, nil, errors.New("no broker")); code != http.StatusInternalServerError || ours != "" {
		t.Errorf("got %d and %q", code, ours)
	}
}
