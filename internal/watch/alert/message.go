package alert

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/job"
)

// Limits on a message. What is beyond them is only counted.
const (
	mostGroups  = 100
	mostNotices = 50
	// A webhook lists findings, of which the first have their fields and evidence. People get examples.
	mostListed      = 1_000
	mostListedBytes = 512 << 10
	mostEvidenced   = 10
	mostEvidence    = 16 << 10
	mostExamples    = 5
	longestName     = 200
	longestDetail   = 500
)

// message is all that a channel has to tell. It is also the body of a webhook, so its names are for ever.
type message struct {
	ID    string    `json:"id"`
	Watch string    `json:"watch"`
	Alert string    `json:"alert"`
	Time  time.Time `json:"time,omitzero"`
	// Summary is one line for people.
	Summary string   `json:"summary"`
	Opened  int64    `json:"opened"`
	Changed int64    `json:"changed"`
	Cleared int64    `json:"cleared"`
	Groups  []group  `json:"groups"`
	Listed  []listed `json:"findings"`
	// More counts the findings that are not listed.
	More    int64    `json:"more"`
	Notices []notice `json:"notices"`

	listedBytes int
}

// group counts findings. Those beyond mostGroups have only their kind.
type group struct {
	Kind    job.Kind `json:"kind"`
	Subject string   `json:"subject"`
	Reason  string   `json:"reason"`
	Opened  int64    `json:"opened"`
	Changed int64    `json:"changed"`
	Cleared int64    `json:"cleared"`
}

type listed struct {
	ID       string             `json:"id"`
	State    string             `json:"state"` // open, changed or cleared
	Kind     job.Kind           `json:"kind"`
	Subject  string             `json:"subject"`
	Key      string             `json:"key"`
	Time     time.Time          `json:"time,omitzero"`
	Reason   string             `json:"reason"`
	Detail   string             `json:"detail,omitempty"`
	Amount   string             `json:"amount,omitempty"`
	Currency string             `json:"currency,omitempty"`
	Fields   map[string]*string `json:"fields,omitempty"`
	Evidence json.RawMessage    `json:"evidence,omitempty"`
}

// The states of a listed finding, and of a notice.
const (
	open    = "open"
	changed = "changed"
	cleared = "cleared"
)

// notice is about the watch itself.
type notice struct {
	Kind  string `json:"kind"`
	State string `json:"state"`
	// Subject is the table that holds the safe point back, checks or books for a stall behind it, or the duty that is in trouble.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail"`
}

func (m *message) hasNews() bool { return m.Opened+m.Cleared > 0 }

func (m *message) hasFindings() bool { return m.hasNews() || m.Changed > 0 }

// add takes the reason as it was last given, since a finding that ends need not repeat it.
func (m *message) add(id string, f *job.Finding, state, reason string, isForPeople bool) {
	l := listed{
		ID: id, State: state, Kind: f.Kind, Subject: fault.Shorten(f.Subject, longestName), Key: fault.Shorten(f.Key, longestName),
		Reason: fault.Shorten(reason, longestName), Detail: fault.Shorten(f.Detail, longestDetail), Amount: f.Amount, Currency: fault.Shorten(f.Currency, longestName),
	}
	if at := time.UnixMicro(f.Time).UTC(); f.Time > 0 && at.Year() <= 9999 {
		l.Time = at
	}
	if state == changed && m.revise(l, f, isForPeople) {
		return
	}
	g := m.group(group{Kind: l.Kind, Subject: l.Subject, Reason: l.Reason})
	isFirst := g.Opened == 0 && state == open
	switch state {
	case cleared:
		g.Cleared, m.Cleared = g.Cleared+1, m.Cleared+1
	case changed:
		g.Changed, m.Changed = g.Changed+1, m.Changed+1
	default:
		g.Opened, m.Opened = g.Opened+1, m.Opened+1
	}
	// A storm of one sort leaves room for an example of each other.
	if isForPeople && len(m.Listed) >= mostExamples && (!isFirst || len(m.Listed) >= 2*mostExamples) || len(m.Listed) >= mostListed || m.size() > mostListedBytes {
		m.More++
		return
	}
	if !isForPeople && len(m.Listed) < mostEvidenced {
		l.addEvidence(f)
	}
	m.Listed, m.listedBytes = append(m.Listed, l), m.listedBytes+len(encode(l))
}

// revise brings a finding that is listed already up to date, and reports whether there was one.
func (m *message) revise(l listed, f *job.Finding, isForPeople bool) bool {
	for i := len(m.Listed) - 1; i >= 0; i-- {
		if was := &m.Listed[i]; was.ID == l.ID && was.State != cleared {
			if l.State = was.State; !isForPeople && i < mostEvidenced {
				l.addEvidence(f)
			}
			m.listedBytes = m.size() + len(encode(l)) - len(encode(was))
			*was = l
			return true
		}
	}
	return false
}

func (m *message) size() int {
	if m.listedBytes == 0 && m.Listed != nil { // it has been stored
		m.listedBytes = len(encode(m.Listed))
	}
	return m.listedBytes
}

func (l *listed) addEvidence(f *job.Finding) {
	fields := map[string]*string{}
	for _, field := range f.Fields {
		fields[field.Name] = field.Value
	}
	if len(encode(fields)) <= mostEvidence {
		l.Fields = fields
	}
	if len(f.Evidence) <= mostEvidence {
		l.Evidence = f.Evidence
	}
}

func (m *message) group(like group) *group {
	find := func() int {
		return slices.IndexFunc(m.Groups, func(g group) bool { return g.Kind == like.Kind && g.Subject == like.Subject && g.Reason == like.Reason })
	}
	at := find()
	if at < 0 && len(m.Groups) >= mostGroups {
		like = group{Kind: like.Kind}
		at = find()
	}
	if at < 0 {
		at, m.Groups = len(m.Groups), append(m.Groups, like)
	}
	return &m.Groups[at]
}

// notify keeps the latest notices.
func (m *message) notify(n notice) {
	n.Detail = fault.Shorten(n.Detail, 2*longestDetail)
	m.Notices = append(m.Notices[max(len(m.Notices)+1-mostNotices, 0):], n)
}

// seal fixes all that is sent.
func (m *message) seal(id, watch, channel string, now time.Time) {
	m.ID, m.Watch, m.Alert, m.Time = id, watch, channel, now.UTC().Truncate(time.Millisecond)
	m.Groups, m.Listed, m.Notices = append([]group{}, m.Groups...), append([]listed{}, m.Listed...), append([]notice{}, m.Notices...)
	m.Summary = m.summary()
}

func encode(v any) []byte {
	text, _ := json.Marshal(v) // it holds text, numbers, and evidence that was read as JSON
	return text
}
