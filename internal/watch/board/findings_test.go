package board_test

import (
	"reflect"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

func TestAReportIsReadAsItWasWritten(t *testing.T) {
	whole := job.Finding{
		Kind: job.Break, Subject: "shop", Key: "id=7", Time: 9, Lead: 2, Reason: "differs", Detail: "é", Amount: "1.50", Currency: "EUR", MatchKey: "A",
		Evidence: []byte(`{"a":1}`), Raw: []byte{0xff, 0},
		Fields: []job.Field{{Name: "total", Type: column.DecimalType(2), Value: new("1.50")}, {Name: "null"}, {Name: "empty", Value: new("")}},
	}
	for _, want := range []job.Finding{whole, {Kind: job.Quarantined, Ended: true}} {
		var batch bus.Batch
		board.Report(&batch, 5, &want)
		r := batch.Records[0]
		if board.RoundClosed(r) != 0 || !board.CloseRound(&batch) || board.RoundClosed(r) != 5 {
			t.Error("the round was not closed once")
		}
		if got, err := board.ReadReport(r); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v, %v", got, err)
		}
		for _, damaged := range [][]byte{nil, r.Value[:len(r.Value)-1], append([]byte{2}, r.Value[1:]...)} {
			if _, err := board.ReadReport(bus.Record{Value: damaged}); err == nil {
				t.Errorf("%q was read", damaged)
			}
		}
	}
}
