package record

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// Finding is a break, a violation or an entry in quarantine, as the books have it.
type Finding struct {
	// ID is the one in alerts. Break is that of tieout breaks, which takes either.
	ID      string    `json:"id"`
	Break   string    `json:"break,omitempty"`
	Kind    job.Kind  `json:"kind"`
	Subject string    `json:"subject"`
	Key     string    `json:"key"`
	Time    time.Time `json:"time,omitzero"` // zero if it spoils all
	// State is that of a break, or of an Entry.
	State    string `json:"state"`
	Reason   string `json:"reason"`
	Detail   string `json:"detail"`
	Amount   string `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	// Version grows with each change to a break, and with each report of an entry.
	Version int64 `json:"version"`
}

// IsOpen reports whether it stands in a gate's way.
func (f *Finding) IsOpen() bool { return f.State == string(books.Opened) || f.State == Held }

// When spells its time for a person.
func (f *Finding) When() string {
	if f.Time.IsZero() {
		return "any"
	}
	return f.Time.Format("2006-01-02T15:04:05.000Z")
}

// TimeOf returns the zero time for 0.
func TimeOf(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(min(micros, latest)).UTC()
}

// Each visits all that a watch has recorded, in any state: breaks and violations by time, and then the quarantine.
func Each(ctx context.Context, b *board.Board, visit func(*Finding) error) error {
	if err := b.Bus.Sync(ctx); err != nil {
		return err
	}
	opened, err := Open(ctx, b, actor)
	if err != nil {
		return err
	}
	defer opened.Close()
	return opened.Read(ctx, func(tx *Tx) error {
		if tx.Behind {
			return ErrBehind
		}
		if err := tx.breaks(`1 = 1`, earliestFirst, math.MaxInt64, math.MaxInt64, visit); err != nil {
			return err
		}
		return tx.Entries(Filter{Ended: true}, func(e *Entry) error { return visit(&e.Finding) })
	})
}

// The orders of breaks.
const (
	earliestFirst = `ord, id`
	newestFirst   = `ord DESC, id DESC`
)

func (tx *Tx) breaks(condition, order string, through, most int64, visit func(*Finding) error) error {
	return tx.tx.Each(`SELECT (SELECT finding FROM findings WHERE name = substr(b.id, 14)), id, side, lines, ord, state, reason, detail, amount, currency, version
		FROM breaks b WHERE series = $1 AND `+condition+` AND ord <= $2 ORDER BY `+order+` LIMIT $3`, []any{tx.series.ID, through, most}, func(scan books.Scan) error {
		f, at := &Finding{Kind: job.Break}, int64(0)
		if err := scan(&f.ID, &f.Break, &f.Subject, &f.Key, &at, &f.State, &f.Reason, &f.Detail, &f.Amount, &f.Currency, &f.Version); err != nil {
			return err
		}
		if name, is := strings.CutPrefix(f.Subject, breaks.InvariantSide); is {
			f.Kind, f.Subject = job.Violation, name
		}
		f.Time = TimeOf(at)
		return visit(f)
	})
}

// Standing is what is open of the findings that spoil some moment.
type Standing struct {
	Breaks      int64 `json:"breaks"`
	Violations  int64 `json:"violations"`
	Quarantined int64 `json:"quarantined"`
	// Findings are the earliest breaks and violations, and then the earliest entries in quarantine.
	Findings []*Finding `json:"findings"`
}

// Through counts the open findings timed up to a moment, and lists the first few.
func (tx *Tx) Through(through int64) (s Standing, err error) {
	const listed = 20
	args := []any{tx.series.ID, through}
	_, err = tx.tx.Get(`SELECT count(*), count(CASE WHEN substr(side, 1, 10) = '`+breaks.InvariantSide+`' THEN 1 END)
		FROM breaks WHERE series = $1 AND `+books.IsOpenLive+` AND ord <= $2`, args, &s.Breaks, &s.Violations)
	if s.Breaks -= s.Violations; err != nil {
		return s, err
	}
	if _, err := tx.tx.Get(`SELECT count(*) FROM quarantine WHERE series = $1 AND `+isHeld+` AND moment <= $2`, args, &s.Quarantined); err != nil {
		return s, err
	}
	add := func(f *Finding) error {
		s.Findings = append(s.Findings, new(*f))
		return nil
	}
	if err := tx.breaks(books.IsOpenLive, earliestFirst, through, listed, add); err != nil {
		return s, err
	}
	return s, tx.Entries(Filter{Through: through, Limit: listed}, func(e *Entry) error { return add(&e.Finding) })
}

// Newest returns the latest breaks and violations that are open.
func (tx *Tx) Newest(most int64) ([]*Finding, error) {
	found := []*Finding{}
	err := tx.breaks(books.IsOpenLive, newestFirst, math.MaxInt64, most, func(f *Finding) error {
		found = append(found, f)
		return nil
	})
	return found, err
}

// Reach returns the moment through which one must check in order to have checked through another.
// A message that was replayed from quarantine came in anew, and so has a later time than the one that it stands for.
func (tx *Tx) Reach(through int64) (int64, error) {
	for {
		later, err := tx.tx.Get(`SELECT ended_at FROM quarantine WHERE series = $1 AND state = 'replayed' AND ended_at > $2 AND moment <= $2 ORDER BY ended_at DESC LIMIT 1`,
			[]any{tx.series.ID, through}, &through)
		if !later {
			return through, err
		}
	}
}
