package invariant

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// record is what the ledger keeps of a row that is a member of something, and of whatever is in quarantine.
type record struct {
	origin string
	gives  memberships
	// held is the change that cannot be judged, and since is when the first such came. The row gives what it did before.
	held  string
	since int64
}

func recordKey(dst []byte, feed int, name string) []byte {
	return append(append(dst, recordSpace, byte(feed)), name...)
}

func readRecord(stored []byte) record {
	if stored == nil {
		return record{}
	}
	r := reader(stored)
	return record{r.Text(), memberships(r.Text()), r.Text(), r.Int()}
}

func (r record) append(dst []byte) []byte {
	return wire.AppendInt(wire.AppendText(wire.AppendText(wire.AppendText(dst, r.origin), string(r.gives)), r.held), r.since)
}

// stall is a truncation, whose rows may be too many for one round. What comes after it waits in lots, which every
// partition has the same number of, so that all go on together and entries stay in the order of time.
type stall struct {
	Time int64
	// Truncation is the message, and Next the key from which its rows are yet to be looked for, if any are.
	Truncation, Next []byte
	// Sweeping says that some partition has a Next.
	Sweeping bool
	// The lots are numbered from First up to End.
	First, End uint64
}

func lotKey(number uint64) []byte { return binary.BigEndian.AppendUint64([]byte{lotSpace}, number) }

// keepLedger turns what was sifted into entries.
func (k *task) keepLedger(t *job.Turn) {
	lot := k.sifted[:0]
	for message := range t.Inbox() {
		lot = append(lot, readSifted(reader(message)))
	}
	defer func() { clear(lot); k.sifted = lot }()
	slices.SortStableFunc(lot, func(a, b sifted) int { return a.compare(b.stamp) })
	s := k.head.Stall
	if s == nil {
		k.head.Stall = &stall{End: 1}
		k.enterLot(t, lot)
	} else {
		if len(lot) > 0 {
			k.shelve(s.End, lot)
			s.End++
		}
		if s.Sweeping {
			k.sweep(t)
			return
		}
		// Two lots leave for each that comes.
		for taken := 0; taken < 2 && s.First < s.End; taken++ {
			if !k.enterLot(t, k.unshelve(s.First)) {
				break
			}
		}
	}
	if s = k.head.Stall; s.First == s.End {
		k.head.Stall = nil
	}
}

// enterLot enters the first lot, and reports whether it got to the end without meeting a truncation.
func (k *task) enterLot(t *job.Turn, lot []sifted) bool {
	s := k.head.Stall
	for i := range lot {
		switch m := &lot[i]; m.kind {
		case busy:
		case truncated:
			s.Time, s.Truncation, s.Next = m.time, m.append(nil), recordKey(nil, m.feed, "")
			k.shelve(s.First, lot[i+1:])
			k.sweep(t)
			return false
		default:
			k.enter(t, m)
		}
	}
	s.First++
	return true
}

func (k *task) shelve(number uint64, lot []sifted) {
	var stored []byte
	for i := range lot {
		stored = lot[i].append(stored)
	}
	k.State.Set(lotKey(number), stored)
}

func (k *task) unshelve(number uint64) (lot []sifted) {
	for r := reader(k.State.Get(lotKey(number))); *r != ""; {
		lot = append(lot, readSifted(r))
	}
	k.State.Delete(lotKey(number))
	return lot
}

// sweep removes some more of the rows that were truncated.
func (k *task) sweep(t *job.Turn) {
	s := k.head.Stall
	if s.Next == nil {
		return
	}
	cut := readSifted(reader(s.Truncation))
	origins := (&change.Change{Key: change.Row(cut.name)}).Origins()
	from, prefix, left := s.Next, recordKey(nil, cut.feed, ""), k.budget
	s.Next = nil
	k.State.Scan(from, job.After(prefix), func(key, value []byte) bool {
		if left--; left < 0 {
			s.Next = slices.Clone(key)
			return false
		}
		if was := readRecord(value); origins == nil || slices.Contains(origins, was.origin) {
			k.replace(t, &sifted{stamp: cut.stamp, feed: cut.feed, name: string(key[len(prefix):]), evidence: cut.evidence}, was)
		}
		return true
	})
	if s.Next != nil {
		t.Broadcast((&entry{kind: sweeping}).append(nil))
	}
}

func (k *task) enter(t *job.Turn, m *sifted) {
	var was record
	if m.name != "" {
		k.key = recordKey(k.key[:0], m.feed, m.name)
		was = readRecord(k.State.Get(k.key))
	}
	if was.held == "" && (m.kind == replayed || m.kind == discarded) {
		return // a later change has seen to it
	}
	if was == (record{}) {
		for unknown := range m.was.each {
			k.post(t, reveals, m, unknown)
		}
	}
	if m.problem == "" {
		k.replace(t, m, was)
		return
	}
	k.store(m, record{m.origin, was.gives, m.evidence, cmp.Or(was.since, m.time)})
	k.head.Quarantined++
	t.Report(k.quarantined(m.name, m.problem, m.evidence, cmp.Or(was.since, m.time)))
}

// replace takes back what a row gave, and gives what it now does.
func (k *task) replace(t *job.Turn, m *sifted, was record) {
	for _, step := range [...]struct {
		kind       kind
		these, not memberships
	}{{leaves, was.gives, m.now}, {joins, m.now, was.gives}} {
		for member := range step.these.each {
			if step.not.has(member) {
				continue
			}
			if m.kind == read {
				k.post(t, reveals, m, member)
			}
			k.post(t, step.kind, m, member)
		}
	}
	var now record
	if m.now != "" && !k.feeds[m.feed].changes {
		now = record{origin: m.origin, gives: m.now}
	}
	if now != was {
		k.store(m, now)
	}
	if was.held != "" {
		detail := map[kind]string{replayed: "it was replayed", discarded: "it was discarded"}[m.kind]
		t.Report(k.released(m.name, cmp.Or(detail, "a later change has replaced the row"), was.since))
	}
}

func (k *task) store(m *sifted, r record) {
	if k.key = recordKey(k.key[:0], m.feed, m.name); r == (record{}) {
		k.State.Delete(k.key)
		return
	}
	k.value = r.append(k.value[:0])
	k.State.Set(k.key, k.value)
}

func (k *task) post(t *job.Turn, as kind, m *sifted, member membership) {
	e := entry{as, m.stamp, member, m.evidence}
	if as == reveals {
		e.values, e.evidence = "", ""
	}
	k.value = e.append(k.value[:0])
	t.Send(t.Owner(wire.Bytes(member.group)), k.value)
}

// obey carries out an order for something in quarantine, if this partition's ledger would have it.
func (k *task) obey(t *job.Turn, o job.Order) {
	if o.Act == job.Restate || t.Owner(wire.Bytes(o.Key)) != k.Index {
		return
	}
	for i, s := range k.sifters {
		was := readRecord(k.State.Get(recordKey(nil, i, o.Key)))
		if was.held == "" {
			continue
		}
		switch c, err := restore(s.feed, wire.Bytes(was.held), o.Raw); {
		case o.Act == job.Discard:
			m := sifted{kind: discarded, stamp: stamp{time: was.since}, feed: i, name: o.Key, evidence: was.held}
			t.Send(k.Index, m.append(nil))
		case err != nil:
			t.Report(k.quarantined(o.Key, err.Error(), was.held, was.since))
		default:
			s.own = o.Key
			s.sift(t, []*change.Change{c}, replayed)
			s.own = ""
		}
		return
	}
	t.Report(k.released(o.Key, "it is no longer in quarantine", 0))
}

func (k *task) quarantined(name, problem, held string, since int64) job.Finding {
	raw := []byte(held)
	return job.Finding{
		Kind: job.Quarantined, Subject: k.Name(), Key: strings.Clone(name), Time: since, Reason: "cannot_judge",
		Detail: strings.Clone(problem), Evidence: raw, Raw: raw,
	}
}

func (k *task) released(name, detail string, since int64) job.Finding {
	return job.Finding{Kind: job.Quarantined, Subject: k.Name(), Key: strings.Clone(name), Ended: true, Time: since, Detail: detail}
}
