// Package broker reaches Kafka through the resolver.
package broker

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

const dialPatience = 10 * time.Second

// Options returns what any client of a kafka:// or kafkas:// connection starts from.
func Options(r *connect.Resolver, c *connect.Connection) ([]kgo.Opt, error) {
	var secure *tls.Config
	var err error
	switch {
	case c.URL.Hostname() == "" || c.URL.Scheme != "kafka" && c.URL.Scheme != "kafkas":
		err = &fault.Error{Problem: fmt.Sprintf("%v is no address of Kafka", c), Mend: "write it as kafka://host:9092, or kafkas://host:9093 for TLS"}
	case (c.User == "") != (c.Password == "") || c.SASL != "" && c.User == "":
		err = &fault.Error{Problem: fmt.Sprintf("signing in to %v takes both a user and a password", c), Mend: "give both in a connection"}
	case c.URL.Scheme == "kafkas":
		secure, err = r.TLSConfig(c)
	}
	if err != nil {
		return nil, err
	}
	return []kgo.Opt{
		kgo.SeedBrokers(append([]string{c.Address()}, c.Brokers...)...), kgo.Dialer(dialer(r, secure)),
		kgo.SASL(mechanisms(c)...), kgo.ClientID("tieout"), kgo.DisableClientMetrics(),
	}, nil
}

func dialer(r *connect.Resolver, secure *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialPatience)
		defer cancel()
		conn, err := r.Dial(ctx, network, address)
		if err != nil || secure == nil {
			return conn, err
		}
		config := secure.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
		client := tls.Client(conn, config)
		if err := client.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return client, nil
	}
}

// mechanisms returns one at most: Kafka hangs up on a client that asks for one that it lacks.
func mechanisms(c *connect.Connection) []sasl.Mechanism {
	hashed := scram.Auth{User: c.User, Pass: c.Password}
	switch {
	case c.User == "":
		return nil
	case c.SASL == "plain":
		return []sasl.Mechanism{plain.Auth{User: c.User, Pass: c.Password}.AsMechanism()}
	case c.SASL == "scram-sha-256":
		return []sasl.Mechanism{hashed.AsSha256Mechanism()}
	}
	return []sasl.Mechanism{hashed.AsSha512Mechanism()}
}
