package bustest

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/kafka"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Kafka is a capture of its own on a cluster.
type Kafka struct {
	Capture *spec.Capture
	Admin   *kadm.Client
}

// NewKafka takes the address of a broker that asks for no password.
func NewKafka(t *testing.T, address string) Kafka {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return Kafka{Admin: kadm.NewClient(client), Capture: &spec.Capture{
		Name: "c" + strings.ToLower(rand.Text()[:8]), Retention: time.Hour, Kafka: &spec.Kafka{Address: spec.Address{URL: "kafka://" + address}},
	}}
}

// Subject returns the capture's bus.
func (k Kafka) Subject() Subject {
	return Subject{
		Open: func(ctx context.Context) (bus.Bus, error) { return kafka.Open(ctx, new(connect.Resolver), k.Capture) },
		Expire: func(ctx context.Context, stream string) error {
			ends, err := k.Admin.ListEndOffsets(ctx, k.Capture.Name+"."+stream)
			if err := cmp.Or(err, ends.Error()); err != nil {
				return err
			}
			deleted, err := k.Admin.DeleteRecords(ctx, ends.Offsets())
			return cmp.Or(err, deleted.Error())
		},
	}
}
