package hbase_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/hbase"
	"github.com/tieout/tieout/internal/connect/hbase/hbasetest"
	"github.com/tieout/tieout/internal/fault"
)

func open(t *testing.T) (*hbasetest.Gateway, *hbase.Table) {
	g := hbasetest.Start(t)
	t.Setenv("TIEOUT_CONNECTION_HB", g.URL)
	table, err := hbase.Open(new(connect.Resolver), "hb", "shop:orders", fault.Place{})
	if err == nil {
		t.Cleanup(table.Close)
		err = table.Require(t.Context(), []string{"d"}, true)
	}
	if err != nil {
		t.Fatal(err)
	}
	return g, table
}

func TestScanGivesWhatWasPutDespiteFaults(t *testing.T) {
	g, table := open(t)
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]map[string]string{}
	for range 3 {
		var rows []hbase.Row
		for _, n := range random.Perm(60)[:40] {
			row, values := hbase.Row{Key: fmt.Appendf(nil, "\xff/%d,*", n)}, map[string]string{}
			for i, name := range []string{"d:a", "d:b", "d:c"} {
				value := [][]byte{{byte(n), 0}, {}, nil}[random.IntN(min(2+i, 3))]
				if row.Cells = append(row.Cells, hbase.Cell{Column: []byte(name), Value: value}); value != nil {
					values[name] = string(value)
				}
			}
			rows, want[string(row.Key)] = append(rows, row), values
		}
		if err := table.Put(t.Context(), rows); err != nil {
			t.Fatal(err)
		}
	}
	requests := 0
	g.MostCells, g.Fault = 4, func() hbasetest.Fault {
		requests++
		return map[int]hbasetest.Fault{3: hbasetest.Dropped, 9: hbasetest.FalseEnd, 15: hbasetest.Lost}[requests]
	}
	got := map[string]map[string]string{}
	err := table.Scan(t.Context(), hbase.Scan{}, func(r *hbase.Row) error {
		if got[string(r.Key)] != nil {
			t.Errorf("%q came twice", r.Key)
		}
		got[string(r.Key)] = map[string]string{}
		for _, c := range r.Cells {
			got[string(r.Key)][string(c.Column)] = string(c.Value)
		}
		return nil
	})
	if err != nil || !maps.EqualFunc(got, want, func(a, b map[string]string) bool { return reflect.DeepEqual(a, b) }) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if requests < 15 || g.Scanners() != 0 {
		t.Errorf("%d requests left %d scanners", requests, g.Scanners())
	}
}

func TestMissingFamily(t *testing.T) {
	_, table := open(t)
	if err := table.Require(t.Context(), []string{"e"}, true); err == nil || !strings.Contains(err.Error(), `no family "e"`) {
		t.Errorf("got %v", err)
	}
}
