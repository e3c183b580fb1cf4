//go:build integration

package streams

import (
	"context"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
)

// Debezium has a large fixed heap, and the collector with the highest throughput.
var debeziumFlags = []string{"-Xms3g", "-Xmx3g", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch"}

// debeziumSettings have large batches, and turn off all that costs time and that Tieout does not write.
// Acknowledgements and compression are Tieout's. It is spared Kafka's transactions, which Tieout uses.
var debeziumSettings = map[string]string{
	"table.include.list": "pay.payments", "snapshot.mode": "no_data", "decimal.handling.mode": "string",

	"key.converter": "org.apache.kafka.connect.json.JsonConverter", "key.converter.schemas.enable": "false",
	"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false",
	"include.schema.changes": "false", "extended.headers.enabled": "false", "statistics.metrics.enabled": "false",

	"max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "10",

	"producer.override.acks": "all", "producer.override.compression.type": "lz4", "producer.override.linger.ms": "50",
	"producer.override.batch.size": "524288", "producer.override.buffer.memory": "134217728",
	"producer.override.enable.idempotence": "true", "producer.override.max.in.flight.requests.per.connection": "5",
}

func failure(d servers.Debezium) error {
	_, err := d.Running()
	return err
}

func stop(ctx context.Context, d servers.Debezium) error {
	if err := d.Do("stop"); err != nil {
		return err
	}
	return rig.Await(ctx, d.Name+" to stop", 100*time.Millisecond, func() (bool, error) {
		running, err := d.Running()
		return !running, err
	})
}
