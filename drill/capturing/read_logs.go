//go:build integration

package capturing

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/drill/readback"
)

// readEnvelopes takes the messages in Kafka's order, as any consumer of Debezium's would.
func (t *trial) readEnvelopes(ctx context.Context, table string) (events []event, err error) {
	messages, err := t.messages(ctx, "drill.debezium."+table, func(r *kgo.Record) bool { return r.Value != nil })
	for _, m := range messages {
		key, value := gjson.ParseBytes(m.Key), gjson.ParseBytes(m.Value)
		sequence := gjson.Parse(value.Get("source.sequence").Str).Array()
		if len(sequence) != 2 {
			return nil, fmt.Errorf("a message has no sequence: %s", m.Value)
		}
		events = append(events, event{
			id:       value.Get("source.server").Str + ":" + sequence[0].Str + ":" + sequence[1].Str,
			identity: identity(key.Get("__dbz__physicalTableIdentifier").Str, key.Get("id").Raw), after: objectValues(value.Get("after")),
		})
	}
	return events, err
}

// filed is an event in a Parquet file, with what puts it in order.
type filed struct {
	event
	time, seq int64
}

func (t *trial) readLake(_ context.Context, table string) (events []event, err error) {
	paths, _ := filepath.Glob(filepath.Join(t.Work, "lake", table, "date=*", "*.parquet"))
	var all []filed
	for _, path := range paths {
		if all, err = readParquet(all, path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	slices.SortFunc(all, func(a, b filed) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.seq, b.seq)) })
	for _, f := range all {
		events = append(events, f.event)
	}
	return events, nil
}

func readParquet(all []filed, path string) ([]filed, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	reader, rows := parquet.NewReader(file), make([]parquet.Row, 256)
	for err == nil {
		var n int
		n, err = reader.ReadRows(rows)
		for _, row := range rows[:n] {
			all = append(all, filedOf(file.Schema().Columns(), row))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return all, errors.Join(err, reader.Close())
}

func filedOf(paths [][]string, row parquet.Row) filed {
	parts, top := map[string]readback.Row{"before": {}, "after": {}}, map[string]parquet.Value{}
	for _, v := range row {
		switch path := paths[v.Column()]; {
		case v.IsNull():
		case len(path) == 1:
			top[path[0]] = v
		default:
			parts[path[0]][path[1]] = spell(path[1], v)
		}
	}
	f := filed{time: top["time"].Int64(), seq: top["seq"].Int64()}
	f.id, f.identity = top["id"].String(), identity(string(top["namespace"].ByteArray()), cmp.Or(parts["after"]["id"], parts["before"]["id"]))
	if top["op"].String() != "delete" {
		f.after = parts["after"]
	}
	return f
}

// spell gives a value as its database would. A decimal is a whole number of its smallest unit, in two's complement.
func spell(column string, v parquet.Value) string {
	places, isDecimal := map[string]int{"amount": 4, "fee": 2}[column]
	if !isDecimal {
		return v.String()
	}
	units := big.NewInt(v.Int64())
	if v.Kind() == parquet.FixedLenByteArray {
		b := v.ByteArray()
		if units.SetBytes(b); b[0] >= 0x80 {
			units.Sub(units, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	return new(big.Rat).SetFrac(units, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)).FloatString(places)
}
