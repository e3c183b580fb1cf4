// Package broker reaches Kafka through the resolver.
package broker

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
)

// Options returns what any client of a kafka:// connection starts from.
func Options(r *connect.Resolver, c *connect.Connection) ([]kgo.Opt, error) {
	return []kgo.Opt{kgo.SeedBrokers(c.Address()), kgo.Dialer(r.Dial)}, nil
}
