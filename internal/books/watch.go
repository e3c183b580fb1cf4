package books

import (
	"encoding/json"
	"sort"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/cell"
)

// Watch is how much a live series has of the findings of the watch that feeds it.
type Watch struct {
	// Bus tells that watch's stream of findings from any other, and Began is when it was first recorded.
	Bus   string
	Began int64
	// Owner names the one claim that may write.
	Owner string
	// Position is where to read on. Taken is the offset after the last finding that is in the books.
	Position string
	Taken    int64
	Customs  Customs
}

// Customs are what people's work on live breaks needs of their plan, which the books do not keep.
type Customs struct {
	Zone   string `json:"timezone,omitempty"`
	CutOff int    `json:"cutoff,omitempty"` // minutes from midnight
	// Left is the first side. Same and Opposite say whether some pass compares amounts with such signs.
	Left     string `json:"left,omitempty"`
	Same     bool   `json:"same_signs,omitempty"`
	Opposite bool   `json:"opposite_signs,omitempty"`
}

// Calendar tells the business dates of moments, which are microseconds since 1970.
type Calendar struct{ days cell.Calendar }

// Calendar returns that of the plan.
func (c Customs) Calendar() *Calendar {
	return &Calendar{cell.Calendar{Days: column.LoadZone(c.Zone), CutOff: c.CutOff}}
}

// DateAt returns the business date of a moment.
func (c *Calendar) DateAt(moment int64) string { return DateOfDay(c.days.DayAt(moment)) }

// EndOf returns the last moment of a business date.
func (c *Calendar) EndOf(date string) int64 {
	last := DayOf(date)
	from := (last - 2) * column.Day // zone and cutoff together move a day's end by less than two days
	const second = column.Second
	return from + second*int64(sort.Search(5*secondsInDay, func(i int) bool { return c.days.DayAt(from+int64(i)*second) > last })) - 1
}

// Watch returns the zero value if none has recorded in the series.
func (tx *Tx) Watch(series int64) (w Watch, err error) {
	var customs string
	found, err := tx.Get(`SELECT bus, began, owner, position, taken, customs FROM watches WHERE series = $1`, []any{series},
		&w.Bus, &w.Began, &w.Owner, &w.Position, &w.Taken, &customs)
	if found {
		err = json.Unmarshal([]byte(customs), &w.Customs)
	}
	return w, err
}

// PutWatch needs no entry in the log: a position is the books' bookmark, and no part of their record.
func (tx *Tx) PutWatch(series int64, w Watch) error {
	customs, _ := json.Marshal(w.Customs) // it holds only text and numbers
	changed := tx.changed
	_, err := tx.Exec(`INSERT INTO watches (workspace, series, bus, began, owner, position, taken, customs) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (series) DO UPDATE SET bus = excluded.bus, began = excluded.began, owner = excluded.owner,
			position = excluded.position, taken = excluded.taken, customs = excluded.customs`,
		tx.Workspace, series, w.Bus, w.Began, w.Owner, w.Position, w.Taken, string(customs))
	tx.changed, tx.bookmarked = changed, true
	return err
}
