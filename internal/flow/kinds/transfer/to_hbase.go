package transfer

import (
	"context"
	"strings"

	"github.com/tieout/tieout/internal/connect/hbase"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
)

// hbaseDestination stores each value as its text, in the cell that is named after its column.
type hbaseDestination struct{ hbaseTable }

func readHBaseDestination(s *task.Source, m *plan.Mapping) *hbaseDestination {
	s.Need(m, "family", "name the family of its columns, as in family: d")
	return &hbaseDestination{readHBaseTable(s, m)}
}

func (d *hbaseDestination) write(ctx context.Context, j *job, start starter) error {
	return j.writeElsewhere(ctx, start, func(rows *stream) error {
		var names [][]byte
		for _, c := range rows.columns {
			if !strings.Contains(c.Name, ":") {
				c.Name = d.family + ":" + c.Name
			}
			names = append(names, []byte(c.Name))
		}
		table, err := d.connect(ctx, j.Run, names, true)
		if err != nil {
			return err
		}
		defer table.Close()
		for b := range rows.batches {
			some, err := d.rowsOf(b, names, rows.key)
			if err == nil {
				err = table.Put(ctx, some)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

var keyEscapes = strings.NewReplacer("%", "%25", ":", "%3A")

// rowsOf keeps the last row of each key. The parts of a key have colons between them.
func (d *hbaseDestination) rowsOf(b *batch, names [][]byte, key []int) (rows []hbase.Row, err error) {
	const longestKey = 1<<15 - 1
	places, parts := map[string]int{}, make([]string, len(key))
	for i, cells := range b.rows(make([]change.Cell, len(names))) {
		row := hbase.Row{Key: cells[key[0]], Cells: make([]hbase.Cell, len(names))}
		if len(key) > 1 {
			for n, at := range key {
				parts[n] = keyEscapes.Replace(string(cells[at]))
			}
			row.Key = []byte(strings.Join(parts, ":"))
		}
		if len(row.Key) == 0 || len(row.Key) > longestKey {
			return nil, task.Final{Err: b.fault(i, d.at, "the key "+fault.Quote(string(row.Key))+" is not from 1 to 32,767 bytes, as HBase needs", "filter out such rows with where:, or choose another key")}
		}
		for c, cell := range cells {
			row.Cells[c] = hbase.Cell{Column: names[c], Value: cell}
		}
		if at, again := places[string(row.Key)]; again {
			rows[at] = row
		} else {
			places[string(row.Key)], rows = len(rows), append(rows, row)
		}
	}
	return rows, nil
}
