package index

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

func TestVerifyNamesEachDifference(t *testing.T) {
	d := newDesk(t)
	all := d.history(40)
	d.publish(all[:10], all[:10], minute-1)
	if r := d.verify(whole); r.Indexed != 10 || r.Found != 10 || !r.Through.Equal(d.at(minute-1)) {
		t.Fatal(r)
	}

	spoilt := slices.Clone(all)
	spoilt[12].Before, spoilt[13].Before = all[13].Before, all[12].Before
	forged, twin := all[20], all[22]
	forged.Seq, twin.Txn = 9, "other"
	spoilt = slices.Concat(spoilt[10:15], []change.Change{forged, twin}, spoilt[16:35], all[3:4])
	d.publish(all[10:], spoilt, 3*minute-1, bus.Record{Stream: "trades", Time: d.dawn + 2*minute, Value: []byte("junk")})
	r := d.verify(whole, findings{Damaged}, named(Extra, all[3]), named(Altered, all[12], all[13]), named(Missing, all[15]), named(Extra, forged, twin))
	if r.Indexed != 30 || r.Missing != 1 || r.Extra != 3 || r.Repeated != 1 || r.Altered != 2 || r.Damaged != 1 {
		t.Errorf("%+v", *r)
	}
	d.verify(Query{Table: "trades", From: timeOf(all[14].Time), To: timeOf(all[16].Time)}, named(Missing, all[15]))
	d.verify(Query{Table: "trades", From: d.at(5 * minute)})
}

func TestAFindingReadsWell(t *testing.T) {
	d := newDesk(t)
	d.publish(d.history(1), nil, 0)
	var f Finding
	must(d.Verify(t.Context(), d.bus, whole, func(found Finding) error { f = found; return nil }))
	if want := `missing: insert of trades, key "0" "/w==" in "eu", at 2026-11-30T00:00:00.000000Z, id east:1795996800000000:0`; f.String() != want {
		t.Error(f)
	}
	if got := string(must(json.Marshal(f))); !strings.HasPrefix(got, `{"kind":"missing","table":"trades","id":"east:1795996800000000:0","op":"insert","time":"2026-11-30T00:00:00Z","namespace":"eu","key":["0","/w=="],"checksum":"`) {
		t.Error(got)
	}
}

func TestTheIndexOutlivesTheStream(t *testing.T) {
	d := newDesk(t)
	all := d.history(20)
	d.publish(all[:10], all[:10], minute-1)
	d.spoil(`UPDATE blocks SET data = x'00' WHERE stream = 'trades'`)
	d.publish(all[10:], all[10:], 2*minute-1)
	d.verify(whole, findings{Damaged}, named(Missing, all[:10]...))

	defer func(usual time.Duration) { patience = usual }(patience)
	patience = 50 * time.Millisecond
	d.spoil(`DELETE FROM blocks WHERE stream = 'trades'; DELETE FROM streams WHERE name = 'trades'`)
	if r := d.verify(whole, named(Missing, all...)); !strings.Contains(r.String(), "its end is lost") {
		t.Error(r)
	}
}

func TestWhatRetentionTookIsNotCalledMissing(t *testing.T) {
	d := newDesk(t)
	all := d.history(10)
	d.publish(all[:4], nil, 0)
	d.clock = d.clock.Add(d.capture.Retention + time.Second)
	d.publish(all[4:], all[5:], minute) // these are as old, but the bus has only just had them
	if r := d.verify(whole, named(Missing, all[4])); r.Expired != 4 || !strings.Contains(r.String(), "retention has taken 4") {
		t.Error(r)
	}
}

func lines(changes ...change.Change) string {
	var text []byte
	for _, c := range changes {
		text = append(c.AppendJSON(text), '\n')
	}
	return string(text)
}

func TestVerifyReceived(t *testing.T) {
	d := newDesk(t)
	all := d.history(20)
	all[5].After = change.Append(change.AppendNull(change.RowOf("", "5")), "\x00<😀>\u2028")
	all[6] = change.Change{Op: change.Truncate, Schema: trades, Origin: all[6].Origin, Time: all[6].Time, Key: change.RowOf("east/pay.t", "")}
	all[8].Op, all[8].After = change.Delete, nil
	d.publish(all, nil, 2*minute)
	file := lines(all...)
	d.received(file)
	d.received(must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(file, "\n", "\r\n\r\n"))))
	d.received("\ufeff" + file + strings.ReplaceAll(file, `"trades"`, `"refunds"`))

	var rewritten strings.Builder // with other escapes, and its names sorted
	for line := range strings.Lines(file) {
		var object map[string]any
		d.must(json.Unmarshal([]byte(line), &object))
		d.must(json.NewEncoder(&rewritten).Encode(object))
	}
	d.received(rewritten.String())

	d.received("", named(Missing, all...))
	d.received(strings.Replace(file, `"3.50"`, `3.5`, 1), named(Altered, all[3]))
	d.received(lines(all[:9]...)+`{"table":"trades","safe":"2026-11-30T00:00:59.999999Z"}`, named(Missing, all[9]))
	body := `{"changes":[` + strings.ReplaceAll(strings.TrimSpace(lines(all[:10]...)), "\n", ",") + `],"safe":{"trades":"2026-11-30T00:00:59.999999Z"}}` + "\n"
	if r := d.received(body+lines(all[0]), named(Extra, all[0])); r.Repeated != 1 || r.Indexed != 10 {
		t.Error(r)
	}
	for _, bad := range []string{"text", "[]", "{}", `{"id":1}`, `{"table":"trades","safe":5}`, `{"a":` + strings.Repeat("[", 1<<20), strings.Replace(lines(all[0]), "east:", "west:", 1)} {
		d.received(file+bad, findings{Damaged})
	}
	d.received(file[:len(file)-9], findings{Damaged}, named(Missing, all[19]))
}
