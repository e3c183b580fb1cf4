//go:build integration

// Package debezium tests the topic source and the Debezium sink on Apache Kafka, beside Debezium itself.
package debezium

import (
	"log"
	"os"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/sink/debezium/debeziumtest"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
	"github.com/tieout/tieout/internal/stream/source/topic/topictest"
)

var kafka *servers.Server

func TestMain(m *testing.M) {
	var err error
	if kafka, err = servers.Start(servers.NewestKafka); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	kafka.Stop()
	os.Exit(code)
}

func TestTheSink(t *testing.T) {
	t.Parallel()
	sinktest.Run(t, debeziumtest.Harness(kafka.Addr))
}

func TestTheSource(t *testing.T) { topictest.Run(t, kafka.Addr) }
