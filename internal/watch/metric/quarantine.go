package metric

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// groupPrefix starts the key of a group's finding. No row's has a space outside quotes.
const groupPrefix = "group "

// findingKey spells a row's identity, as in id=7 or east/policy=7,line=2. No two rows share one.
func findingKey(c *change.Change) string {
	word := func(text string) string {
		odd := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:@", r)
		}
		if strings.ContainsFunc(text, odd) {
			return strconv.Quote(text)
		}
		return text
	}
	var parts []string
	for i, cell := range c.Key.Cells(nil) {
		parts = append(parts, word(c.Schema.Columns[c.Schema.Key[i]].Name)+"="+word(string(cell)))
	}
	if c.Schema.Namespaced {
		return word(c.Namespace) + "/" + strings.Join(parts, ",")
	}
	return strings.Join(parts, ",")
}

func (t *task) finding(key string) job.Finding {
	return job.Finding{Kind: job.Quarantined, Subject: t.name, Key: key}
}

// describeFailure returns a finding as JSON. Its Raw has the columns that the metric reads, which a person may correct.
func (t *task) describeFailure(c *change.Change, key, problem string) string {
	row, all := map[string]*string{}, c.After.Cells(nil)
	for _, read := range t.Columns {
		at := cells.Find(c.Schema.Columns, read.Name)
		if at < 0 {
			continue // so that a replay must supply it
		}
		if row[read.Name] = nil; all[at] != nil {
			if row[read.Name] = new(string(all[at])); read.Kind == change.Bytes {
				row[read.Name] = new(base64.StdEncoding.EncodeToString(all[at]))
			}
		}
	}
	f := t.finding(key)
	f.Reason, f.Detail = "not_counted", "the row is left out of "+t.Output.Table+": "+problem
	f.Raw, _ = json.Marshal(row) // these hold only text and numbers
	f.Evidence = slices.Concat([]byte(`{"row":`), f.Raw, []byte("}"))
	described, _ := json.Marshal(f)
	return string(described)
}

// hold reports a row's finding, and returns its key. A row that goes on failing keeps the time at which it began to.
func (s *swap) hold(u *update) string {
	var f job.Finding
	_ = json.Unmarshal(wire.Bytes(u.body), &f) // describeFailure wrote it
	if since, _, ok := s.heldRow(f.Key); ok {
		f.Time = since
	} else {
		f.Time = u.time
		s.State.Set(s.keyOf(heldKey, f.Key), append(wire.AppendInt(nil, u.time), u.identity...))
	}
	s.turn.Report(f)
	return f.Key
}

func (s *swap) heldRow(key string) (since int64, identity string, ok bool) {
	r := wire.Reader(column.String(s.State.Get(s.keyOf(heldKey, key))))
	if r == "" {
		return 0, "", false
	}
	since = r.Int()
	return since, string(r), true
}

func (s *swap) release(key string, at int64) {
	s.State.Delete(s.keyOf(heldKey, key))
	f := s.finding(strings.Clone(key))
	f.Ended, f.Time, f.Detail = true, at, "the row is no longer in quarantine"
	s.turn.Report(f)
}

// obey replays or discards the rows in quarantine that this partition has.
func (s *swap) obey() {
	if len(s.turn.Orders) == 0 {
		return
	}
	reported := map[string]bool{}
	for _, f := range s.turn.Findings {
		reported[f.Key] = true
	}
	for _, o := range s.turn.Orders {
		if o.Act == job.Restate {
			continue
		}
		since, identity, isHeld := s.heldRow(o.Key)
		if isHeld || reported[o.Key] {
			s.turn.Send(s.turn.Owner([]byte(strings.TrimPrefix(o.Key, groupPrefix))), append([]byte{obeyedMessage}, o.Key...))
		}
		// If the row has changed in this round, the order is about what it no longer is.
		if !isHeld || reported[o.Key] {
			continue
		}
		u := update{time: since, identity: identity, origin: readKept(s.State.Get(s.keyOf(rowKey, identity))).origin}
		if o.Act == job.Replay {
			u.fate, u.body = s.replay(o)
		}
		s.apply(&u)
	}
}

func (s *swap) replay(o job.Order) (fate, string) {
	c, err := s.readRaw(o.Raw)
	if err != nil {
		f := s.finding(o.Key)
		f.Reason, f.Raw = "not_counted", o.Raw
		f.Detail = fmt.Sprintf("what was replayed cannot be read: %v; give a JSON object with every column that the metric reads", err)
		described, _ := json.Marshal(f) // it holds only text
		return held, string(described)
	}
	switch s.rows.read([]*change.Change{c}); {
	case s.rows.problems[0] != "":
		return held, s.describeFailure(c, o.Key, s.rows.problems[0])
	case s.rows.passes[0]:
		return counted, string(s.rows.appendContribution(nil, 0))
	}
	return absent, ""
}

func (t *task) readRaw(raw []byte) (*change.Change, error) {
	var row map[string]json.RawMessage
	if err := json.Unmarshal(raw, &row); err != nil {
		return nil, err
	}
	c := &change.Change{Schema: t.replayed}
	for _, read := range t.Columns {
		var text string
		var err error
		value, given := row[read.Name]
		switch {
		case !given:
			return nil, fmt.Errorf("it lacks %s", fault.Quote(read.Name))
		case bytes.Equal(value, []byte("null")):
			value = nil
		case read.Kind == change.Bytes:
			var decoded []byte
			err = json.Unmarshal(value, &decoded)
			value = decoded
		case value[0] == '"':
			err = json.Unmarshal(value, &text)
			value = append([]byte{}, text...)
		}
		if err != nil {
			return nil, err
		}
		c.After = change.AppendCell(c.After, change.Cell(value))
	}
	return c, nil
}

// groupFinding says that a group's row lacks a value, or no longer does.
func (t *task) groupFinding(g *group) job.Finding {
	f := t.finding(groupPrefix + g.id)
	if f.Time = g.since; g.problem == "" {
		f.Ended, f.Detail = true, "the group has all its values"
		return f
	}
	f.Reason, f.Detail = "no_value", "a column of "+t.Output.Table+" is null for this group: "+g.problem
	f.Evidence = append(change.AppendObject([]byte(`{"row":`), t.Output.Columns, g.emitted), '}')
	return f
}

// answerOtherOrders sees to those about groups, and ends the findings that no partition knows, such as those of state that was made anew.
func (t *task) answerOtherOrders(turn *job.Turn, obeyed map[string]bool) {
	for _, o := range turn.Orders {
		id, isGroup := strings.CutPrefix(o.Key, groupPrefix)
		if o.Act == job.Restate || obeyed[o.Key] || turn.Owner([]byte(id)) != t.Index {
			continue
		}
		f := t.finding(o.Key)
		f.Ended, f.Time, f.Detail = true, turn.Through, "it is no longer in quarantine"
		if isGroup && o.Act == job.Replay {
			f = t.groupFinding(t.loadGroup(id))
		}
		turn.Report(f)
	}
}
