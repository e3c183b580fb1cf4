package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/alert/courier"
	"github.com/tieout/tieout/internal/watch/job"
)

func count(n int64, kind job.Kind) string {
	if n != 1 && kind != job.Quarantined {
		kind += "s"
	}
	return humanize.Comma(n) + " " + string(kind)
}

// summary holds no text from the data, since it is a mail's subject.
func (m *message) summary() string {
	var parts []string
	headlines := map[notice]string{
		{Kind: stalled, State: open}: "checking has stalled", {Kind: stalled, State: cleared}: "checking is moving again",
		{Kind: trouble, State: open}: "a part is in trouble", {Kind: trouble, State: cleared}: "a part is working again",
		{Kind: test, State: open}: "this is a test",
	}
	for _, n := range m.Notices {
		if headline := headlines[notice{Kind: n.Kind, State: n.State}]; !slices.Contains(parts, headline) {
			parts = append(parts, headline)
		}
	}
	for _, kind := range []job.Kind{job.Violation, job.Break, job.Quarantined} {
		var n int64
		for _, g := range m.Groups {
			if g.Kind == kind {
				n += g.Opened
			}
		}
		if n > 0 {
			parts = append(parts, count(n, kind))
		}
	}
	if m.Changed > 0 {
		parts = append(parts, humanize.Comma(m.Changed)+" changed")
	}
	if m.Cleared > 0 {
		parts = append(parts, humanize.Comma(m.Cleared)+" cleared")
	}
	return fmt.Sprintf("[tieout] %s: %s", courier.Plain(fault.Shorten(m.Watch, longestName)), strings.Join(parts, ", "))
}

// lines spells what follows the summary, in at most some bytes. The last has the id.
func (m *message) lines(room int) []string {
	var lines []string
	section := func(title string, entries []string, more int64, share int) {
		if len(entries) == 0 {
			return
		}
		lines = append(lines, "", title)
		for i, entry := range entries {
			if entry = "- " + courier.Plain(entry); i > 0 && len(entry) > share {
				more += int64(len(entries) - i)
				break
			}
			entry = fault.Shorten(entry, share)
			lines, share, room = append(lines, entry), share-len(entry), room-len(entry)
		}
		if more > 0 {
			lines = append(lines, "and "+humanize.Comma(more)+" more")
		}
	}
	var notices, groups, examples []string
	for _, n := range slices.Backward(m.Notices) {
		notices = append(notices, n.Detail)
	}
	for _, g := range slices.SortedStableFunc(slices.Values(m.Groups), func(a, b group) int { return cmp.Compare(b.Opened, a.Opened) }) {
		groups = append(groups, g.String())
	}
	for _, l := range m.Listed {
		examples = append(examples, l.String())
	}
	section("The watch, latest first:", notices, 0, room/2)
	section("Findings:", groups, 0, room/2)
	section("Examples:", examples, m.More, room)
	return append(lines, "", "Alert "+m.ID+" of "+m.Time.Format("2006-01-02 15:04:05 MST"))
}

func (g group) String() string {
	var counts []string
	if g.Opened > 0 {
		counts = append(counts, count(g.Opened, g.Kind))
	}
	if g.Changed > 0 {
		counts = append(counts, count(g.Changed, g.Kind)+" changed")
	}
	if g.Cleared > 0 {
		counts = append(counts, count(g.Cleared, g.Kind)+" cleared")
	}
	return strings.TrimSuffix(cmp.Or(g.Subject, "others")+", "+g.Reason, ", ") + ": " + strings.Join(counts, ", ")
}

func (l listed) String() string {
	text := strings.TrimSpace(l.Subject + " " + l.Key + " " + l.Amount + " " + l.Currency)
	if l.State != open {
		text = l.State + ": " + text
	}
	return fmt.Sprintf("%s: %s (%s)", text, fault.Shorten(cmp.Or(l.Detail, l.Reason), longestDetail/2), l.ID)
}

func (m *message) letter() *courier.Letter {
	return &courier.Letter{ID: m.ID, Subject: m.Summary, Time: m.Time, JSON: func() []byte { return encode(m) }, Lines: m.lines}
}
