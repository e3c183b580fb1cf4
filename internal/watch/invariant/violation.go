package invariant

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

const (
	mostDetailBytes = 2_000
	mostValueShown  = 200
)

// The reasons of a violation. That of its first failed check stands for all.
const (
	isFalse  = "check_false"
	isNull   = "check_null"
	hasFault = "check_failed"
	noKey    = "no_key"
)

// verdict is why a group fails.
type verdict struct {
	Failed         int64
	Reason, Detail string
	Checks         []failedCheck
}

type failedCheck struct {
	Check  string             `json:"check"`
	Values map[string]*string `json:"values,omitempty"`
}

func (v verdict) stored() string {
	stored, _ := json.Marshal(v) // it holds only text and numbers
	return string(stored)
}

func readVerdict(stored string) (v verdict) {
	_ = json.Unmarshal(wire.Bytes(stored), &v) // stored wrote it
	return v
}

// failedAt returns a bit for each check that is not true in a row.
func failedAt(results []*column.Vector, r int) (failed int64) {
	for i, v := range results {
		if v.Type.Kind == column.None || v.IsNull(r) || v.Ints[r] == 0 {
			failed |= 1 << i
		}
	}
	return failed
}

// explain says how the checks fail in one row of a batch. Remarks are by check, and say why one has no value.
func (r *rule) explain(results []*column.Vector, b *column.Batch, row int, remarks map[int]string) verdict {
	v := verdict{Failed: failedAt(results, row)}
	var sentences []string
	for i, c := range r.checks {
		if v.Failed>>i&1 == 0 {
			continue
		}
		reason, outcome := isFalse, " is false"
		if remarks[i] != "" {
			reason, outcome = hasFault, " cannot be worked out ("+remarks[i]+")"
		} else if results[i].Type.Kind == column.None || results[i].IsNull(row) {
			reason, outcome = isNull, " is null"
		}
		failed, joint := failedCheck{c.text, map[string]*string{}}, ", with "
		for _, t := range c.terms {
			col := &b.Cols[t.slot]
			value := spell(col.Value(row), col.Type)
			if failed.Values[t.text] = value; value == nil {
				outcome += joint + t.text + " = null"
			} else {
				outcome += joint + t.text + " = " + fault.Shorten(expr.Constant(column.Value{Text: printable(*value), Number: col.Value(row).Number}, col.Type).String(), mostValueShown)
			}
			joint = " and "
		}
		if v.Checks, sentences = append(v.Checks, failed), append(sentences, c.text+outcome); v.Reason == "" {
			v.Reason = reason
		}
	}
	v.Detail = fault.Shorten(strings.Join(sentences, "; "), mostDetailBytes)
	return v
}

func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r < ' ' }), " ")
}

func spell(v column.Value, t column.Type) *string {
	if v.Null {
		return nil
	}
	return new(strings.ToValidUTF8(fault.Shorten(string(v.Append(nil, t)), mostKeyBytes), "\uFFFD"))
}

// keyless is the verdict on a member whose key has a null.
func (r *rule) keyless(s *set, k int) verdict {
	by := oneLine(r.invariant.sets[s.index].by[k].Text)
	return verdict{Failed: 1, Reason: noKey, Detail: fmt.Sprintf("%s is null, so this member of %s belongs to no group; if that is as it should be, give the set a where: that leaves it out", by, s.name)}
}

func spellTime(micros int64) string { return string(change.AppendTime(nil, micros)) }

// title names a group for people. No two of an invariant's have the same.
func (r *rule) title(group string) string {
	switch {
	case group[0] == loneGroup && len(r.sets) > 1:
		return r.sets[group[1]].name + ": " + group[2:]
	case group[0] == loneGroup:
		return strings.Clone(group[2:])
	case len(r.key) == 0:
		return "all"
	}
	var title []byte
	cells := wire.Reader(group[1:])
	for _, key := range r.key {
		title = appendWord(fmt.Appendf(title, " %s=", key.Name), string(readCell(&cells, key.Type).Append(nil, key.Type)))
	}
	return string(title[1:])
}

// finding names the present violation of a group. One that fails a second time has another.
func (k *task) finding(g *group) *job.Finding {
	f := &job.Finding{Kind: job.Violation, Subject: k.name, Key: k.title(g.key), Time: g.since}
	if !g.isLone() || g.changed == 0 {
		f.Key += " since " + spellTime(g.since)
	}
	return f
}

// evidence is a violation's.
type evidence struct {
	Failed []failedCheck `json:"failed,omitempty"`
	Sets   []setEvidence `json:"sets"`
}

type setEvidence struct {
	Set     string            `json:"set"`
	Members int64             `json:"members"`
	Changes []json.RawMessage `json:"changes"`
}

// violation describes a group as it stands.
func (k *task) violation(g *group) *job.Finding {
	f := k.finding(g)
	var v verdict
	if g.isLone() {
		v = readVerdict(g.verdict)
	} else {
		v = k.verdictOn(g)
		cells := wire.Reader(g.key[1:])
		for _, key := range k.rule.key {
			f.Fields = append(f.Fields, job.Field{Name: key.Name, Type: key.Type, Value: spell(readCell(&cells, key.Type), key.Type)})
		}
	}
	if f.Reason, f.Detail = v.Reason, v.Detail; k.description != "" {
		f.Detail = strings.TrimSuffix(k.description, ".") + ": " + f.Detail
	}
	e := evidence{Failed: v.Checks}
	for _, s := range k.sets {
		shown := setEvidence{s.name, g.tallies[s.index].n, []json.RawMessage{}}
		for _, c := range g.evidence[s.index] {
			if json.Valid(wire.Bytes(c)) { // one bad spelling must not cost the rest
				shown.Changes = append(shown.Changes, wire.Bytes(c))
			}
		}
		e.Sets = append(e.Sets, shown)
	}
	f.Evidence, _ = json.Marshal(e) // all of it is valid
	return f
}

func (k *task) verdictOn(g *group) verdict {
	k.fill([]*group{g})
	k.ev.Reset()
	var results []*column.Vector
	remarks := map[int]string{}
	for i, c := range k.checks {
		had := len(k.ev.Failures)
		if results = append(results, k.ev.Eval(c.Expr, expr.Input{&k.batch}, k.rows)); len(k.ev.Failures) > had {
			remarks[i] = k.ev.Failures[had].Problem
		}
	}
	v := k.explain(results, &k.batch, 0, remarks)
	for _, s := range k.sets {
		if g.tallies[s.index].n == 0 {
			v.Detail += fmt.Sprintf("; %s has no %s", s.name, s.noun())
		}
	}
	return v
}
