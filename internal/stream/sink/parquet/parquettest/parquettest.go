// Package parquettest reads back what the Parquet sink wrote, wherever that is.
package parquettest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math/big"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/parquet"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

// Target is the sink at the URL of o.Spec, with a bus of its own.
func Target(t *testing.T, o sink.Options) sinktest.Target {
	var err error
	if o.Bus, err = journal.Open(t.Context(), o.Capture.State, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(o.Bus.Close)
	session := &location.Session{Resolver: o.Resolver, Scratch: disk.Temporary}
	t.Cleanup(session.Close)
	find := func(table, glob string) ([]*location.Item, error) {
		glob = o.Spec.URL + "/" + o.Spec.PlaceOf(table) + glob
		items, err := session.Find(t.Context(), &location.Request{Path: glob, Pattern: glob})
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return items, err
	}
	return sinktest.Target{
		Open:   func() (sink.Sink, error) { return parquet.Open(t.Context(), o) },
		Settle: func(s sink.Sink) error { return s.(interface{ Flush(context.Context) error }).Flush(t.Context()) },
		Log: func(s *change.Schema) (log []sinktest.Record, err error) {
			items, err := find(s.Table, "/date=*/*")
			for _, item := range items {
				if err == nil {
					log, err = appendRecords(t.Context(), log, item)
				}
			}
			slices.SortStableFunc(log, func(a, b sinktest.Record) int { return slices.Compare(orderOf(a), orderOf(b)) })
			return log, err
		},
		Safe: func(table string) (int64, error) {
			items, err := find(table, "/_safe/*")
			if len(items) == 0 {
				return 0, err
			}
			safe, err := time.Parse("20060102T150405Z", path.Base(items[len(items)-1].Name))
			return safe.UnixMicro(), err
		},
	}
}

func orderOf(r sinktest.Record) (numbers []int64) {
	for _, part := range strings.Split(r.ID, ":")[1:] {
		n, _ := strconv.ParseInt(part, 10, 64)
		numbers = append(numbers, n)
	}
	return numbers
}

func appendRecords(ctx context.Context, log []sinktest.Record, item *location.Item) ([]sinktest.Record, error) {
	content, err := item.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	file, err := pq.OpenFile(content.(io.ReaderAt), item.Size)
	if err != nil {
		return nil, err
	}
	reader, rows := pq.NewGenericReader[any](file), make([]pq.Row, 1)
	for {
		if n, err := reader.ReadRows(rows); n == 0 && errors.Is(err, io.EOF) {
			return log, nil
		} else if n == 0 {
			return nil, err
		}
		record, err := recordOf(file.Schema(), rows[0])
		if err != nil {
			return nil, err
		}
		log = append(log, record)
	}
}

func recordOf(schema *pq.Schema, row pq.Row) (r sinktest.Record, err error) {
	parts := map[string]sinktest.Values{"": {}, "before": {}, "after": {}}
	for _, v := range row {
		names := schema.Columns()[v.Column()]
		if leaf, _ := schema.Lookup(names...); !v.IsNull() {
			parts[strings.Join(names[:len(names)-1], "")][names[len(names)-1]] = spell(leaf.Node.Type().String(), v)
		}
	}
	var unfit map[string]string
	top := parts[""]
	err = errors.Join(json.Unmarshal([]byte(cmp.Or(top["unfit"], "null")), &unfit), json.Unmarshal([]byte(cmp.Or(top["origins"], "null")), &r.Origins))
	for name, value := range unfit {
		image, column, _ := strings.Cut(name, ".")
		parts[image][column] = value
	}
	r.ID, r.Namespace, r.Before, r.After = top["id"], top["namespace"], parts["before"], parts["after"]
	for op := change.Read; op <= change.Truncate; op++ {
		if op.String() == top["op"] {
			r.Op = op
		}
	}
	return r, err
}

// spell goes by the file's own types.
func spell(kind string, v pq.Value) string {
	switch {
	case strings.HasPrefix(kind, "DECIMAL"):
		n := big.NewInt(0)
		if v.Kind() == pq.Int64 {
			n.SetInt64(v.Int64())
		} else if n.SetBytes(v.ByteArray()); v.ByteArray()[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 128))
		}
		scale, _ := strconv.Atoi(strings.TrimSuffix(kind[strings.IndexByte(kind, ',')+1:], ")"))
		return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
	case kind == "DATE":
		return time.Unix(int64(v.Int32())*24*60*60, 0).UTC().Format(time.DateOnly)
	case strings.HasPrefix(kind, "TIMESTAMP") && strings.Contains(kind, "=true"):
		return time.UnixMicro(v.Int64()).UTC().Format(time.RFC3339Nano)
	case strings.HasPrefix(kind, "TIMESTAMP"):
		return time.UnixMicro(v.Int64()).UTC().Format(time.DateTime + ".999999")
	case v.Kind() == pq.Float:
		return string(change.AppendFloat(nil, float64(v.Float()), 32))
	case v.Kind() == pq.Double:
		return string(change.AppendFloat(nil, v.Double(), 64))
	}
	return v.String()
}
