package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
)

const (
	grantMend   = "grant this user the rights that docs/capture-bus.md lists"
	sizeMend    = "raise the topic's max.message.bytes to 68157440"
	timeoutMend = "a commit took more than 10 seconds, and is safe to try again; if it recurs, see what slows this process or the brokers"
)

var mends = map[*kerr.Error]string{
	kerr.TopicAuthorizationFailed:           grantMend,
	kerr.ClusterAuthorizationFailed:         grantMend,
	kerr.TransactionalIDAuthorizationFailed: grantMend,
	kerr.SaslAuthenticationFailed:           "check the connection's user, password and sasl",
	kerr.UnsupportedSaslMechanism:           "set the connection's sasl to a mechanism that the brokers offer",
	kerr.InvalidReplicationFactor:           "set replication: to no more than the number of brokers",
	kerr.NotEnoughReplicas:                  "bring the brokers back, or raise replication: to their min.insync.replicas",
	kerr.PolicyViolation:                    "make the topic yourself, with the settings that docs/capture-bus.md lists",
	kerr.InvalidTopicException:              "rename the table: Kafka does not tell a dot from an underscore",
	kerr.MessageTooLarge:                    sizeMend,
	kerr.RecordListTooLarge:                 sizeMend,
	kerr.InvalidTimestamp:                   "set the database's clock right, or raise the topic's message.timestamp.after.max.ms",
	kerr.CoordinatorNotAvailable:            "check that there are as many brokers as transaction.state.log.replication.factor",
	kerr.ProducerFenced:                     timeoutMend,
	kerr.InvalidProducerEpoch:               timeoutMend,
	kerr.InvalidTxnState:                    timeoutMend,
}

func (k *cluster) explain(doing string, err error) error {
	if fault.In(err) != nil || errors.Is(err, bus.ErrFenced) {
		return err
	}
	e := &fault.Error{
		Place: k.capture.Kafka.Place, Cause: err,
		Problem: fmt.Sprintf("cannot %s at %s: %s", doing, k.connection.Address(), k.connection.Scrub(err.Error())),
		Mend:    "check that Kafka is running, and whether it wants kafkas://, a ca_file or a user",
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && mends[refusal] != "" {
		e.Mend = mends[refusal]
	}
	return e
}

// errLagging is a broker that has not yet heard of what another has done.
var errLagging = errors.New("a broker does not know of the topic's partitions yet")

var errOpen = errors.New("a transaction is still open")

// passing reports whether an error is one that a restart of a broker brings.
func passing(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return !errors.Is(err, connect.ErrRefused) &&
		(network || kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) || errors.Is(err, errLagging) || errors.Is(err, errOpen))
}

// pause is short at first, since a safe point may be waiting.
func pause(failures int) time.Duration { return min(5*time.Millisecond<<min(failures, 8), time.Second) }

// persist repeats an attempt while its errors are passing ones, until ctx ends.
func persist(ctx context.Context, attempt func() error) error {
	for failures := 0; ; failures++ {
		err := attempt()
		if err == nil || !passing(err) {
			return err
		}
		select {
		case <-time.After(pause(failures)):
		case <-ctx.Done():
			return err
		}
	}
}
