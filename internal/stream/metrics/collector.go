// Package metrics serves a capture's status to Prometheus.
//
// Every process reports the whole capture, as the bus's notes have it when it is asked. So a source
// whose process has died still shows, with a lag that grows.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tieout/tieout/internal/stream/status"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tieout_capture_"+name, help, append([]string{"capture"}, labels...), nil)
}

var (
	tableSafe       = describe("table_safe_point_timestamp_seconds", "The table's safe point.", "table")
	tableLag        = describe("table_lag_seconds", "How long ago the table's safe point is.", "table")
	tableHeld       = describe("table_held_by", "1 for the source that has stalled the table's safe point.", "table", "source")
	tablePartitions = describe("table_partitions", "The partitions that the table's changes go to.", "table")
	tableShards     = describe("table_shards", "The table's shards in each state.", "table", "state")
	sourceState     = describe("source_state", "1 for the state that the source is in.", "source", "state")
	sourceLag       = describe("source_lag_seconds", "How long ago the time is up to which the source's changes are published.", "source")
	sourceChanges   = describe("source_changes_total", "The changes that the source has published.", "source")
	sourceRetained  = describe("source_retained_log_bytes", "The log that the server keeps beyond the source's position.", "source")
	sinkState       = describe("sink_state", "1 for the state that the sink is in.", "sink", "state")
	sinkLag         = describe("sink_lag_seconds", "How long ago the least safe point is that the sink has been given.", "sink")
	sinkChanges     = describe("sink_changes_total", "The changes that the sink has been given.", "sink")
	healthy         = describe("healthy", "1 if nothing is stopped, stalled, failing or without a process.")
)

// collector calls itself once for each scrape.
type collector func() (*status.Status, error)

// Describe sends nothing, which tells the registry that the series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (read collector) Collect(to chan<- prometheus.Metric) {
	s, err := read()
	if err != nil {
		to <- prometheus.NewInvalidMetric(healthy, err)
		return
	}
	send := func(d *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(d, kind, value, append([]string{s.Capture}, labels...)...)
	}
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		send(d, prometheus.GaugeValue, value, labels...)
	}
	// What has no safe point yet has no lag: 0 would look healthy, and the time since 1970 would spoil every graph.
	lag := func(d *prometheus.Desc, safe time.Time, name string) {
		if !safe.IsZero() {
			gauge(d, s.At.Sub(safe).Seconds(), name)
		}
	}
	if s.Healthy() {
		gauge(healthy, 1)
	} else {
		gauge(healthy, 0)
	}
	for _, t := range s.Tables {
		if lag(tableLag, t.Safe, t.Name); !t.Safe.IsZero() {
			gauge(tableSafe, float64(t.Safe.UnixMicro())/1e6, t.Name)
		}
		// Among healthy sources the last one differs from moment to moment, and each would be a new series.
		if t.Stalled {
			gauge(tableHeld, 1, t.Name, t.HeldBy)
		}
		gauge(tablePartitions, float64(t.Partitions), t.Name)
		shards := map[status.State]float64{}
		for _, shard := range t.Shards {
			shards[shard.State]++
		}
		for state, count := range shards {
			gauge(tableShards, count, t.Name, string(state))
		}
	}
	for _, source := range s.Sources {
		if gauge(sourceState, 1, source.Name, string(source.State)); source.State != status.Retired {
			lag(sourceLag, source.Safe, source.Name)
		}
		send(sourceChanges, prometheus.CounterValue, float64(source.Changes), source.Name)
		gauge(sourceRetained, float64(source.Retained), source.Name)
	}
	for _, sink := range s.Sinks {
		gauge(sinkState, 1, sink.Name, string(sink.State))
		lag(sinkLag, sink.Safe, sink.Name)
		send(sinkChanges, prometheus.CounterValue, float64(sink.Changes), sink.Name)
	}
}
