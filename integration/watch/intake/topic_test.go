//go:build integration

package intake_test

import (
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/intake/intaketest"
)

func TestTopicsOnKafka(t *testing.T) {
	address := servers.For(t, servers.Kafka).Addr
	t.Run("a transaction that stays open", func(t *testing.T) { intaketest.RunOpenTransaction(t, address) })
	intaketest.RunTopics(t, address)
}
