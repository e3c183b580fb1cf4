package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/spec"
)

// rangeFlags choose changes by their time.
type rangeFlags struct{ from, to int64 }

func (f *rangeFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(timeFlag{&f.from, spec.ParseTime}, "from", "leave out the changes before `TIME`, such as 2026-11-30T09:00:00Z, or 10m for ten minutes ago")
	cmd.Flags().Var(timeFlag{&f.to, spec.ParseTime}, "to", "leave out the changes at or after `TIME`")
}

func (f *rangeFlags) limit(q index.Query) index.Query {
	if f.from != 0 {
		q.From = time.UnixMicro(f.from)
	}
	if f.to != 0 {
		q.To = time.UnixMicro(f.to)
	}
	return q
}

func captureIndexCommand(on *captureFlags) *cobra.Command {
	var times rangeFlags
	var q index.Query
	var step time.Duration
	var buckets int
	var keys, asJSON bool
	cmd := &cobra.Command{
		Use:   "index FILE [TABLE...]",
		Short: "Show the count and checksum of each slice of time, or the keys in it",
		Long: `Show what the checksum index holds: the count and checksum of each slice of
time. Narrow a difference down by a shorter --step, or by --buckets of keys,
and then list the changes with --keys. With --key, show one row's history.`,
		Example: `  tieout capture index payments.yaml
  tieout capture index payments.yaml trades --from 1h --step 1m
  tieout capture index payments.yaml trades --from 1m --buckets 256
  tieout capture index payments.yaml trades --from 1m --bucket 17/256 --keys
  tieout capture index payments.yaml trades --key 1048`,
		Args: captureFile(0, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out := newLines(cmd.OutOrStdout(), asJSON)
			return on.with(cmd, args[0], func(ctx context.Context, c *spec.Capture) error {
				return eachIndexed(ctx, on, c, args[1:], func(x *index.Index, table string) (err error) {
					var totals *index.Totals
					switch q.Table = table; {
					case keys || len(q.Key) > 0:
						err = x.Entries(ctx, times.limit(q), func(e index.Entry) error { return out.print(e) })
					case cmd.Flags().Changed("buckets"):
						totals, err = x.Buckets(ctx, times.limit(q), buckets)
					default:
						totals, err = x.Slices(ctx, times.limit(q), step)
					}
					if err == nil && totals != nil {
						err = out.print(totals)
					}
					return errors.Join(err, out.Flush())
				})
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	times.add(cmd)
	flags.DurationVar(&step, "step", 0, "add up by this `LENGTH` of time, such as 10s (default: the capture's slice)")
	flags.IntVar(&buckets, "buckets", 0, "add up by the hash of the key, into `N` buckets")
	flags.Var((*bucketFlag)(&q), "bucket", "keep the rows of one bucket, as `I/N`")
	flags.BoolVar(&keys, "keys", false, "list each change")
	flags.StringArrayVar(&q.Key, "key", nil, "list the changes of the row whose key is `VALUE`; repeat it for each column of the key")
	flags.StringVar(&q.Namespace, "namespace", "", "keep the rows of the namespace `NAME`")
	flags.BoolVar(&asJSON, "json", false, "print JSON Lines")
	cmd.MarkFlagsMutuallyExclusive("step", "buckets", "keys")
	cmd.MarkFlagsMutuallyExclusive("step", "buckets", "key")
	return on.onFeed(cmd, func(r *remote) (worded, error) { return nil, r.captureIndex(times.limit(q), keys, buckets, step) })
}

// eachIndexed visits the tables that are named, or else all.
func eachIndexed(ctx context.Context, on *captureFlags, c *spec.Capture, names []string, visit func(*index.Index, string) error) error {
	tables, err := c.TablesNamed(names)
	if err != nil {
		return err
	}
	x, err := index.Open(ctx, &on.resolver, c)
	if err != nil {
		return err
	}
	defer x.Close()
	for _, table := range tables {
		if err := visit(x, table); err != nil {
			return err
		}
	}
	return nil
}

type bucketFlag index.Query

func (f *bucketFlag) Type() string   { return "bucket" }
func (f *bucketFlag) String() string { return "" }

func (f *bucketFlag) Set(text string) error {
	one, of, _ := strings.Cut(text, "/")
	var first, second error
	f.Bucket, first = strconv.Atoi(one)
	f.Buckets, second = strconv.Atoi(of)
	if first != nil || second != nil || f.Buckets < 1 {
		return errors.New("give the bucket and how many there are, as in 17/256")
	}
	return nil
}
