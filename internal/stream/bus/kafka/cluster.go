package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Cluster is what Open's bus offers besides, for topics that lie beside its streams and have records of their own.
type Cluster interface {
	// Topic makes one if it is not there, gives it at least some partitions, and returns its full name.
	Topic(ctx context.Context, name string, partitions int, settings map[string]string) (string, error)
	// Client returns a new one, which chooses no partitions and resets no offsets.
	Client(options ...kgo.Opt) (*kgo.Client, error)
	// Explain gives a client's error its place and mend.
	Explain(doing string, err error) error
}

func (k *cluster) Topic(ctx context.Context, name string, partitions int, settings map[string]string) (string, error) {
	return k.topicOf(name), k.call(ctx, "prepare the topic "+k.topicOf(name), func(ctx context.Context) error {
		_, err := k.makeTopic(ctx, name, int32(partitions), settings)
		return err
	})
}

func (k *cluster) Client(options ...kgo.Opt) (*kgo.Client, error) { return k.newClient(options...) }

func (k *cluster) Explain(doing string, err error) error { return k.explain(doing, err) }
