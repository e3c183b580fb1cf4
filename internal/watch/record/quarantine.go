package record

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/watch/job"
)

// The states of an entry in quarantine.
const (
	Held      = "held"
	Replayed  = "replayed"  // at a person's order, and it passed
	Discarded = "discarded" // by a person
	Cleared   = "cleared"   // by its subject, as when a row was mended at its source
)

const isHeld = `state = 'held'`

// quarantineDetail is that of an entry in the log. The audit holds the table to Quarantine, which has IDs by their new state.
type quarantineDetail struct {
	Series     int64               `json:"series"`
	Quarantine map[string][]string `json:"quarantine,omitempty"`
	Entries    []string            `json:"entries,omitempty"` // those that a person's order is for
	Note       string              `json:"note,omitempty"`
	With       string              `json:"with,omitempty"`
	WithDigest string              `json:"with_digest,omitempty"`
}

// slot is an entry while a lot is recorded.
type slot struct {
	state, asked, was        string
	moment, reports, endedAt int64
	last                     *report // the latest that did not end it, if the lot has one
	seen                     bool
}

// quarantine enters reports in order. An entry is never deleted, so a discarded message can still be read.
func quarantine(tx *books.Tx, series *books.Series, watch string, reports []*report) error {
	ids, slots := make([]string, len(reports)), map[string]*slot{}
	for i, f := range reports {
		ids[i] = f.ID(watch)
	}
	err := tx.EachIn(`SELECT id, state, asked, moment, reports FROM quarantine WHERE series = `+series.Number()+` AND id IN`, ids, func(scan books.Scan) error {
		s, id := new(slot), ""
		err := scan(&id, &s.state, &s.asked, &s.moment, &s.reports)
		s.was, slots[id] = s.state, s
		return err
	})
	if err != nil {
		return err
	}
	for i, f := range reports {
		if slots[ids[i]] == nil {
			slots[ids[i]] = new(slot)
		}
		slots[ids[i]].take(f)
	}
	detail := quarantineDetail{Series: series.ID, Quarantine: map[string][]string{}}
	var values []any
	for _, id := range slices.Sorted(maps.Keys(slots)) {
		s := slots[id]
		if !s.seen {
			continue
		}
		if s.state != s.was {
			detail.Quarantine[s.state] = append(detail.Quarantine[s.state], id)
		}
		var f job.Finding
		var stored []byte
		if s.last != nil {
			f = s.last.Finding
			if stored, err = json.Marshal(f); err != nil {
				return err
			}
		}
		values = append(values, tx.Workspace, series.ID, id, books.Storable(f.Subject), s.moment, s.state, s.reports, s.asked, s.endedAt, books.Storable(string(stored)))
	}
	if values == nil {
		return nil
	}
	err = tx.Put(`quarantine (workspace, series, id, subject, moment, state, reports, asked, ended_at, finding)`, books.Replacing("series, id", "moment, state, reports, asked, ended_at")+`,
		finding = CASE WHEN excluded.finding = '' THEN quarantine.finding ELSE excluded.finding END`, values)
	if err == nil {
		_, err = tx.Log("quarantine.report", series.String(), detail)
	}
	return err
}

func (s *slot) take(f *report) {
	switch {
	case !f.Ended:
		if f.Time, f.Lead = f.Spoils(), 0; s.state != Held {
			s.asked = ""
		} else if f.Time > s.moment || s.asked == string(job.Replay) && f.Time == 0 { // neither a repeat nor a replay knows when the message first came
			f.Time = s.moment
		}
		s.state, s.last, s.moment, s.endedAt = Held, f, f.Time, 0
	case s.state == Held:
		s.state = cmp.Or(map[job.Act]string{job.Replay: Replayed, job.Discard: Discarded}[job.Act(s.asked)], Cleared)
		s.endedAt = max(f.at, f.Time)
	default:
		return
	}
	s.seen = true
	s.reports++
}
