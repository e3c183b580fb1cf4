// Package adapter opens whichever source or sink a capture's file names.
package adapter

import (
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/debezium"
	"github.com/tieout/tieout/internal/stream/sink/opensearch"
	"github.com/tieout/tieout/internal/stream/sink/parquet"
	"github.com/tieout/tieout/internal/stream/sink/redis"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
	"github.com/tieout/tieout/internal/stream/sink/webhook"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql"
	"github.com/tieout/tieout/internal/stream/source/postgres"
	"github.com/tieout/tieout/internal/stream/source/topic"
	"github.com/tieout/tieout/internal/stream/spec"
)

// SourceOptions returns those with which a source gives the shards of a capture's tables.
func SourceOptions(r *connect.Resolver, c *spec.Capture, s *spec.Source) source.Options {
	return source.Options{
		Resolver: r, Capture: c.Name, Spec: s, Scratch: c.Scratch(),
		Wanted: func(n source.Name) bool {
			return slices.ContainsFunc(c.Tables, func(t *spec.Table) bool { return t.Matches(s.Name, n.Space, n.Table) })
		},
		Keyed: func(n source.Name) bool {
			return !slices.ContainsFunc(c.Tables, func(t *spec.Table) bool { return t.Key == nil && t.Matches(s.Name, n.Space, n.Table) })
		},
	}
}

// OpenSource returns a source.Database, unless the source is topics.
func OpenSource(ctx context.Context, o source.Options) (source.Source, error) {
	if o.Spec.Format != "" {
		return topic.Open(ctx, o)
	}
	c, err := o.Spec.Resolve(o.Resolver)
	if err != nil {
		return nil, err
	}
	switch scheme := c.URL.Scheme; {
	case strings.HasPrefix(scheme, "postgres"):
		return postgres.Open(ctx, o)
	case scheme == "mysql", scheme == "mariadb":
		return mysql.Open(ctx, o)
	}
	return nil, source.Stopped("the log of "+o.Spec.String()+" cannot be read", "name MySQL, MariaDB or PostgreSQL, or Kafka with topics: and format:")
}

// OpenSink returns a sink.Copy if the sink can be read back.
func OpenSink(ctx context.Context, o sink.Options) (sink.Sink, error) {
	switch o.Spec.Kind {
	case "postgres", "mysql":
		return sqlcopy.Open(ctx, o)
	case "redis":
		return redis.Open(ctx, o)
	case "opensearch":
		return opensearch.Open(ctx, o)
	case "parquet":
		return parquet.Open(ctx, o)
	case "webhook":
		return webhook.Open(ctx, o)
	case "debezium":
		return debezium.Open(ctx, o)
	}
	return nil, sink.Stopped("there is no kind of sink "+fault.Quote(o.Spec.Kind), "")
}
