package daily

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

// Listed is a run in the books.
type Listed struct {
	Plan      string        `json:"plan"`
	Partition string        `json:"partition,omitempty"`
	Date      string        `json:"date"`
	Version   int64         `json:"version" doc:"1, and one more for each restatement"`
	At        string        `json:"at"`
	Actor     string        `json:"actor"`
	Figures   books.Figures `json:"figures"`
}

// Search picks runs. An empty name stands for all, and After is the next of the page before.
type Search struct {
	Plan, Partition, After string
	Most                   int
}

// List returns the last statements of some dates, the latest date first.
func List(ctx context.Context, s books.Session, q Search) (page []Listed, next string, err error) {
	date, series := "9999", int64(0)
	if q.After != "" {
		if _, err := fmt.Sscanf(q.After, "%10s_%d", &date, &series); err != nil {
			return nil, "", &fault.Error{Problem: "no page comes after " + fault.Quote(q.After), Mend: "give the next of the page before"}
		}
	}
	// The cross join keeps SQLite on the index of dates, which has the order.
	const query = `SELECT r.series, s.plan, s.part, r.date, r.version, r.at, r.actor, r.figures FROM runs r CROSS JOIN series s
		WHERE s.id = r.series AND r.workspace = $1 AND (r.date, r.series) < ($2, $3) AND $4 IN ('', s.plan) AND $5 IN ('', s.part)
		AND NOT EXISTS (SELECT 1 FROM runs l WHERE l.workspace = r.workspace AND l.date = r.date AND l.series = r.series AND l.place > r.place)
		ORDER BY r.date DESC, r.series DESC LIMIT $6`
	page = []Listed{}
	err = s.Read(ctx, "run.list", func(tx *books.Tx) error {
		return tx.Each(query, []any{tx.Workspace, date, series, books.Storable(q.Plan), books.Storable(q.Partition), q.Most + 1}, func(scan books.Scan) error {
			if len(page) == q.Most {
				next = fmt.Sprintf("%s_%d", page[len(page)-1].Date, series)
				return nil
			}
			var l Listed
			var figures string
			if err := scan(&series, &l.Plan, &l.Partition, &l.Date, &l.Version, &l.At, &l.Actor, &figures); err != nil {
				return err
			}
			page = append(page, l)
			return json.Unmarshal([]byte(figures), &page[len(page)-1].Figures)
		})
	})
	return page, next, err
}
