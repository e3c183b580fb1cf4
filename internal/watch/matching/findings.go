package matching

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// The reasons that a run does not have.
const (
	changedAfterMatch = "changed_after_match"
	deletedAfterMatch = "deleted_after_match"
	unreadable        = "unreadable"
	ruleFailed        = "rule_failed"
	tooOld            = "too_old"
)

// name tells a finding from all others.
type name struct {
	kind         job.Kind
	subject, key string
}

func (n name) append(first byte) []byte {
	return append(wire.AppendText(wire.AppendText([]byte{first}, string(n.kind)), n.subject), n.key...)
}

func (t *task) breakOf(e *entry) name {
	return name{job.Break, t.plan.Sides[e.side].Name, t.spellKey(e)}
}

func (t *task) quarantineOf(e *entry) name {
	return name{job.Quarantined, Name, t.plan.Sides[e.side].Name + "/" + t.spellKey(e)}
}

func keyNames(s *change.Schema) (names []string) {
	if s.Namespaced {
		names = append(names, "")
	}
	for _, c := range s.KeyColumns() {
		names = append(names, c.Name)
	}
	return names
}

// spellKey gives id=7, or eu/shop=3,id=7 in a namespace. No two rows have the same.
func (t *task) spellKey(e *entry) string {
	names, cells := t.KeyNames[e.side], change.Row(wire.Bytes(e.key)).Cells(nil)
	if len(names) == 1 && len(cells) == 1 && names[0] == positionColumn {
		return string(cells[0])
	}
	var text []byte
	for i, cell := range cells {
		separator, value := byte(','), string(cell)
		if i < len(names) && names[i] == "" {
			separator = '/'
		} else if i < len(names) {
			text = append(append(text, names[i]...), '=')
		}
		if quoted := strconv.Quote(value); cell == nil {
			value = "null"
		} else if value == "" || value == "null" || len(quoted) != len(value)+2 || strings.IndexByte(value, separator) >= 0 {
			value = quoted
		}
		text = append(append(text, value...), separator)
	}
	return string(text[:max(len(text)-1, 0)])
}

// positionColumn is the key of an input that states none.
const positionColumn = "_position"

// news is the last that a round has to say of a finding.
type news struct {
	name
	job.Finding
	kept
	// doubt says that its row has left the end. It may be back before all that is due has been decided, and the finding then stands.
	doubt bool
	// upheld says that if it is open, it stays as it is. If not, it is opened only if it has a reason.
	upheld bool
	// version, unless it is 0, tells whether there is anything new in place of the finding's contents.
	version uint64
}

// kept is what is stored of an open finding.
type kept struct {
	digest uint64
	side   int
	key    string // "" unless it is about one row
	whole  string // as JSON, for one in quarantine
}

func (k *kept) finding() (f job.Finding) {
	_ = json.Unmarshal([]byte(k.whole), &f) // it is our own
	return f
}

// findings gathers a round's, so that each is reported once, and only if it is new.
type findings struct {
	news       []news
	places     map[name]int
	doubted    map[uint64]bool // the ids of rows whose breaks are
	again      []name          // to be reported even if nothing has changed
	passedOver [2]bool
}

func (t *task) note(n news) {
	if at, ok := t.places[n.name]; !ok {
		if t.places == nil {
			t.places = map[name]int{}
		}
		t.places[n.name], t.news = len(t.news), append(t.news, n)
	} else if !n.doubt {
		t.news[at] = n
	}
}

func (t *task) report(n name, f job.Finding, e *entry) {
	f.Time = max(f.Time, 0)
	t.note(news{name: n, Finding: f, kept: kept{side: e.side, key: strings.Clone(e.key)}})
}

func (t *task) endFinding(n name, why string) {
	t.note(news{name: n, Finding: job.Finding{Ended: true, Detail: why}})
}

func (t *task) doubtFinding(n name) { t.note(news{name: n, doubt: true}) }

func (t *task) doubtBreak(e *entry) {
	if t.doubted == nil {
		t.doubted = map[uint64]bool{}
	}
	t.doubted[e.id] = true
	t.doubtFinding(t.breakOf(e))
}

func (t *task) isDoubted(e *entry) bool {
	return t.doubted[e.id] || t.Doubts && t.State.Get(t.breakOf(e).append(doubtKeys)) != nil
}

func (t *task) uphold(n name, f job.Finding, e *entry) {
	t.report(n, f, e)
	t.news[t.places[n]].upheld = true
}

func (t *task) stored(n name) (k kept, ok bool) {
	value := string(t.State.Get(n.append(findingKeys)))
	if value == "" {
		return k, false
	}
	in := wire.Reader(value[8:])
	k.digest, k.side, k.key = word(value), int(in.Int()), in.Text()
	k.whole = string(in)
	return k, true
}

const cleared = "the row has found its counterpart, or has been corrected or deleted"

func (t *task) flushFindings(complete bool) {
	t.reportPassedOver()
	hadDoubts := t.Doubts
	for i := range t.news {
		n := &t.news[i]
		if n.doubt && !complete {
			t.State.Set(n.append(doubtKeys), nil)
			t.Doubts = true
			continue
		}
		if hadDoubts {
			t.State.Delete(n.append(doubtKeys))
		}
		if n.doubt {
			n.Ended, n.Detail = true, cleared
		}
		t.publish(n)
	}
	if complete && t.Doubts {
		t.State.Scan([]byte{doubtKeys}, []byte{doubtKeys + 1}, func(key, _ []byte) bool {
			in := wire.Reader(key[1:])
			n := news{name: name{kind: job.Kind(in.Text()), subject: in.Text()}, Finding: job.Finding{Ended: true, Detail: cleared}}
			n.name.key = string(in)
			t.publish(&n)
			t.State.Delete(key)
			return true
		})
		t.Doubts = false
	}
	t.findings = findings{}
}

func (t *task) publish(n *news) {
	was, isOpen := t.stored(n.name)
	if n.upheld && (isOpen || n.Reason == "") {
		return
	}
	count := &t.Figures.Breaks
	if n.Kind, n.Subject, n.Key = n.kind, n.subject, n.name.key; n.Kind == job.Quarantined {
		count = &t.Figures.Quarantined
	}
	if n.Ended {
		if isOpen {
			*count--
			n.Time = t.turn.Through
			t.State.Delete(n.append(findingKeys))
			t.turn.Report(n.Finding)
		}
		return
	}
	digest := cmp.Or(n.version, digestOfFinding(&n.Finding))
	if !isOpen {
		*count++
	} else if digest == was.digest && !slices.Contains(t.again, n.name) {
		return
	}
	value := wire.AppendText(wire.AppendInt(binary.LittleEndian.AppendUint64(nil, digest), n.side), n.kept.key)
	if n.Kind == job.Quarantined {
		value = append(value, evidence(n.Finding)...)
	}
	t.State.Set(n.append(findingKeys), value)
	t.turn.Report(n.Finding)
}

func digestOfFinding(f *job.Finding) uint64 {
	all := wire.AppendInt(make([]byte, 0, 512), f.Time)
	for _, text := range []string{f.Reason, f.Detail, f.Amount, f.Currency, f.MatchKey, string(f.Evidence), string(f.Raw)} {
		all = wire.AppendText(all, text)
	}
	for _, field := range f.Fields {
		if all = wire.AppendBool(all, field.Value != nil); field.Value != nil {
			all = wire.AppendText(all, *field.Value)
		}
	}
	return xxh3.Hash(all)
}

// evidence is JSON for people to read.
func evidence(of any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(of) // only text and numbers
	return bytes.TrimSpace(out.Bytes())
}
