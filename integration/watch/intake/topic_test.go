//go:build integration

package intake_test

import (
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/intake/intaketest"
)

func TestTopicsOnKafka(t *testing.T) {
	intaketest.RunTopics(t, servers.For(t, servers.Kafka).Addr)
}
