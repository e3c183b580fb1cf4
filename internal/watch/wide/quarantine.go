package wide

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// mostShown is the bytes of one value that evidence has.
const mostShown = 1 << 10

// problem is why a row cannot be in the output.
type problem struct {
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Rules has the text of each rule or expression that failed, by name.
	Rules map[string]string `json:"rules,omitempty"`
	// Source is the row of a child or a lookup that is to blame, if one is.
	Source *blamed         `json:"source,omitempty"`
	Row    json.RawMessage `json:"row,omitempty"`
}

type blamed struct {
	Name string          `json:"name"`
	Key  string          `json:"key,omitempty"`
	Row  json.RawMessage `json:"row"`
}

func unreadable(c change.Column, cell change.Cell, err error, mend string) *problem {
	return &problem{Reason: "unreadable", Detail: fmt.Sprintf("%s is %s, which cannot be read as %s: %v; %s", c.Name, fault.Quote(string(cell)), spelling(c), err, mend)}
}

func missing(table string, c change.Column, at fault.Place) *problem {
	return &problem{Reason: "no_column", Detail: fmt.Sprintf(
		"%s had no column %s when this was written, and %s reads it; restore the column and take a snapshot, or start the watch again without it",
		table, fault.Quote(c.Name), at)}
}

// cell is null for no problem.
func (p *problem) cell() change.Cell {
	if p == nil {
		return nil
	}
	stored, _ := json.Marshal(p) // exhibit makes only valid documents
	return stored
}

func readProblem(stored []byte) *problem {
	p := new(problem)
	if err := json.Unmarshal(stored, p); err != nil {
		p.Reason, p.Detail = "unreadable", "its stored problem cannot be read: "+err.Error()
	}
	return p
}

// exhibit returns a row as evidence. A value that is long, or is not of its column's kind, is shown as text.
func exhibit(columns []change.Column, row change.Row) json.RawMessage {
	columns = slices.Clone(columns)
	var shown change.Row
	for i, cell := range row.Cells(nil) {
		if len(cell) > mostShown {
			cell = change.Cell(fault.Shorten(string(cell), mostShown))
		}
		if shown = change.AppendCell(shown, cell); !json.Valid(change.AppendValue(nil, columns[i].Kind, cell)) {
			columns[i].Kind = change.Text
		}
	}
	return change.AppendObject(nil, columns, shown)
}

// readableKey spells the first cells of a row as in id=7, and differently for each.
func readableKey(columns []change.Column, row change.Row) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		var cell change.Cell
		cell, row = row.Next()
		text := string(cell)
		if text == "" || strings.ContainsFunc(text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:/@+", r)
		}) {
			text = strconv.Quote(text)
		}
		parts[i] = strings.TrimPrefix(c.Name, "_tieout_") + "=" + text
	}
	return strings.Join(parts, ",")
}

func (t *task) finding(key string, time int64, p *problem) job.Finding {
	evidence := problem{Rules: p.Rules, Source: p.Source, Row: p.Row}
	return job.Finding{Kind: job.Quarantined, Subject: t.Name(), Key: key, Time: time, Reason: p.Reason, Detail: p.Detail, Evidence: json.RawMessage(evidence.cell())}
}

// admit notes a finding as open, with the key of its row's record.
func (t *task) admit(key, record string) {
	if t.state.get(quarantined, key) == nil {
		t.state.Set(t.state.key(quarantined, key), wire.Bytes(record))
		t.notes.Quarantined++
	}
}

// release ends a finding, if it is open.
func (t *task) release(turn *job.Turn, key string, time int64, why string) {
	if t.state.get(quarantined, key) != nil {
		t.state.Delete(t.state.key(quarantined, key))
		t.notes.Quarantined--
		turn.Report(t.ending(key, time, why))
	}
}

func (t *task) ending(key string, time int64, why string) job.Finding {
	return job.Finding{Kind: job.Quarantined, Subject: t.Name(), Key: key, Ended: true, Time: time, Detail: why}
}

// reportRow opens, revises or ends the finding of a wide row, and notes that in its outcome. It returns the bytes reported.
func (t *task) reportRow(turn *job.Turn, id string, was outcome, now *outcome, p *problem) int {
	time := min(t.dirty.fresh[id].time, turn.Through)
	if p != nil {
		top := t.joins[0]
		identity := change.Pick(nil, now.row, t.output.Key)
		if t.output.Namespaced {
			identity = append(change.Append(nil, now.namespace), identity...)
		}
		now.finding = readableKey(top.read[:top.identity], identity)
	}
	if was.finding != "" && was.finding != now.finding {
		why := "the row passes now"
		if len(now.row) == 0 {
			why = "the row is gone"
		}
		t.release(turn, was.finding, time, why)
	}
	if p == nil {
		return 0
	}
	shown := *p
	shown.Row = exhibit(t.output.Columns, now.row)
	hash := xxh3.Hash128(shown.cell()).Bytes()
	if now.evidence, now.since = string(hash[:]), time; was.finding == now.finding && !was.discarded {
		now.since = was.since
	}
	if was.evidence == now.evidence && !t.replayed[id] {
		now.since, now.discarded = was.since, was.discarded
		return 0
	}
	t.admit(now.finding, "\x00"+id)
	turn.Report(t.finding(now.finding, now.since, &shown))
	return len(shown.Row)
}

// stray returns the problem of a child's or a lookup's row whose key cannot be worked out. No wide row answers for it.
func (s share) stray() (key string, p *problem) {
	if s.key != "" || len(s.gift) == 0 {
		return "", nil
	}
	if p = readProblem(s.gift); p.Source == nil {
		return "", nil
	}
	return p.Source.Name + "/" + p.Source.Key, p
}

func (t *task) reportStray(turn *job.Turn, record string, time int64, was, now share) {
	before, _ := was.stray()
	key, p := now.stray()
	if before != "" && before != key {
		t.release(turn, before, time, "the row has been mended or removed")
	}
	if p != nil {
		t.admit(key, record)
		turn.Report(t.finding(key, time, p))
	}
}

// obey does what can be done of the round's orders before rows are composed.
func (t *task) obey(turn *job.Turn) {
	t.unclaimed, t.replayed = map[string]job.Order{}, map[string]bool{}
	for _, o := range turn.Orders {
		if o.Act == job.Restate {
			t.notes.Restating = &cursor{}
			continue
		}
		record := string(t.state.get(quarantined, o.Key))
		if record == "" {
			t.unclaimed[o.Key] = o
			continue
		}
		turn.Send(0, wire.AppendText([]byte{holding}, o.Key))
		isRoot, id := record[0] == 0, record[1:]
		switch {
		case o.Act == job.Discard:
			if t.release(turn, o.Key, turn.Through, "it was discarded"); isRoot {
				given := readOutcome(t.state.get(composed, id))
				given.discarded = true
				t.state.Set(t.state.key(composed, id), given.append(nil))
			}
		case isRoot:
			t.replayed[id] = true
			t.dirty.add(id, turn.Through)
		default:
			t.reportStray(turn, record, turn.Through, share{}, readRecord(t.state.get(records, record)).share)
		}
	}
}

// endUnclaimed ends the findings that orders name and that no row has, as after the state was made anew.
func (t *task) endUnclaimed(turn *job.Turn) {
	if t.partition.Index == 0 {
		for _, key := range slices.Sorted(maps.Keys(t.unclaimed)) {
			turn.Report(t.ending(key, turn.Through, "no such row is in quarantine"))
		}
	}
	t.unclaimed = nil
}
