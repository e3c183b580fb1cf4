package matching

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/job"
)

// named returns an image's cells by their headings, or nil if there is no image.
func (r *rules) named(i image) map[string]string {
	if i == "" {
		return nil
	}
	cells := map[string]string{}
	i.each(func(at int, text string) { cells[r.typer.columns[at].Column] = text })
	return cells
}

// takeOrders acts on those that concern this partition's findings.
func (t *task) takeOrders() {
	for _, o := range t.turn.Orders {
		n := name{job.Quarantined, Name, o.Key}
		kept, ok := t.stored(n)
		if !ok || o.Act != job.Replay && o.Act != job.Discard {
			continue
		}
		v := version{id: idOf(kept.side, kept.key), op: discard, side: kept.side, key: kept.key, time: math.MaxInt64}
		if o.Act == job.Replay {
			f := kept.finding()
			raw := f.Raw
			if len(o.Raw) > 0 {
				raw = o.Raw
			}
			t.again = append(t.again, n)
			if v.op = replay; len(raw) == 0 || kept.key == "" {
				t.report(n, f, &entry{side: kept.side, key: kept.key})
				continue
			}
			var err error
			if v.after, err = t.imageOf(kept.side, raw); err != nil {
				f.Reason, f.Detail = unreadable, err.Error()
				t.report(n, f, &entry{side: kept.side, key: kept.key})
				continue
			}
		}
		if kept.key == "" {
			t.TooOld[kept.side] = 0
			t.endFinding(n, "it was discarded")
			continue
		}
		t.enqueue(column.String(v.append(nil)))
	}
}

// imageOf reads what named wrote, as a person may have corrected it.
func (t *task) imageOf(side int, raw []byte) (image, error) {
	const mend = "give a JSON object with a value for each column"
	var cells map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&cells); err != nil {
		return "", &fault.Error{Problem: "the row to replay cannot be read: " + err.Error(), Mend: mend}
	}
	var out []byte
	p := t.pickerOf(side, t.schemas[side])
	for i, f := range t.rules[side].typer.columns {
		value, ok := cells[f.Column]
		switch value.(type) {
		case nil:
			value = ""
		case map[string]any, []any:
			ok = false
		}
		if !ok {
			return "", &fault.Error{Problem: "the row to replay has no value for " + fault.Quote(f.Column), Mend: mend}
		}
		out = appendCell(out, fmt.Sprint(value), p.isPlain(i))
	}
	return image(out), nil
}
