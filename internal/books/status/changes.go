package status

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/kept"
)

// changes are what the log says has become of the books since a snapshot.
type changes struct {
	tx  *books.Tx
	old map[int64]*record
	// byTag has the series whose IDs look alike after the date.
	byTag map[string][]int64
	// stale has the breaks to read again, by series and date. A date with nil is read whole.
	stale map[int64]map[string]touched
	ran   map[int64]bool
}

var errLostTrack = errors.New("the log does not say what has changed")

var (
	runActions = []string{"run", "restate", "replay", "adjust"}
	// mentioning are the actions that name breaks and leave their assignees and flags alone.
	mentioning = []string{"breaks.comment", "breaks.match", "breaks.write_off", "breaks.reject", "breaks.withdraw"}
)

func tagOf(series int64) string {
	first, _ := kept.IDRange(series, startOfTime)
	return tagIn(first)
}

func tagIn(id string) string { return strings.TrimSuffix(id, kept.NameIn(id))[len("20261130-"):] }

// changesSince returns errLostTrack if everything must be read again, as after a restore.
func changesSince(tx *books.Tx, old *snapshot, series []*books.Series) (*changes, error) {
	if old == nil {
		return nil, errLostTrack
	}
	var hash string
	if _, err := tx.Get(`SELECT hash FROM log WHERE workspace = $1 AND seq = $2`, []any{tx.Workspace, old.seq}, &hash); err != nil {
		return nil, err
	} else if hash != old.hash {
		return nil, errLostTrack
	}
	c := &changes{tx: tx, old: old.records, byTag: map[string][]int64{}, stale: map[int64]map[string]touched{}, ran: map[int64]bool{}}
	for _, s := range series {
		c.byTag[tagOf(s.ID)] = append(c.byTag[tagOf(s.ID)], s.ID)
	}
	var lists []string
	err := tx.Each(`SELECT action, detail FROM log WHERE workspace = $1 AND seq > $2`, []any{tx.Workspace, old.seq}, func(scan books.Scan) error {
		var action string
		var detail []byte
		if err := scan(&action, &detail); err != nil {
			return err
		}
		more, err := c.readEntry(action, detail)
		lists = append(lists, more...)
		return err
	})
	for i := 0; err == nil && i < len(lists); i++ {
		err = c.readList(lists[i])
	}
	return c, err
}

// readEntry returns the digests of the files in which a run has listed its breaks.
func (c *changes) readEntry(action string, text []byte) (lists []string, err error) {
	var detail struct {
		States            map[string][]string
		Breaks            []string
		Series            int64
		Run               struct{ Date string }
		Changes, Assigned string
	}
	isRun := slices.Contains(runActions, action)
	switch {
	case action == "restore":
		return nil, errLostTrack
	case !isRun && !strings.HasPrefix(action, "breaks."):
		return nil, nil
	case json.Unmarshal(text, &detail) != nil:
		return nil, errLostTrack
	case isRun:
		c.ran[detail.Series] = true
		c.datesOf(detail.Series)[detail.Run.Date] = nil // its own rows may be described anew, which no list says
		return slices.DeleteFunc([]string{detail.Changes, detail.Assigned}, func(digest string) bool { return digest == "" }), nil
	case slices.Contains(mentioning, action):
		detail.Breaks = nil
	}
	for _, ids := range detail.States {
		detail.Breaks = append(detail.Breaks, ids...)
	}
	for _, id := range detail.Breaks {
		c.touch(id)
	}
	return nil, nil
}

func (c *changes) readList(digest string) error {
	err := c.tx.Files().Get(c.tx.Ctx, digest, func(r io.Reader) error {
		lines := bufio.NewScanner(r)
		for lines.Scan() {
			id, _, _ := strings.Cut(lines.Text(), " ")
			c.touch(id)
		}
		return lines.Err()
	})
	if errors.Is(err, blob.ErrMissing) || errors.Is(err, blob.ErrDamaged) {
		return errLostTrack
	}
	return err
}

func (c *changes) datesOf(series int64) map[string]touched {
	if c.stale[series] == nil {
		c.stale[series] = map[string]touched{}
	}
	return c.stale[series]
}

// touch has a break read again.
func (c *changes) touch(id string) {
	date, ok := kept.DateOf(id)
	if !ok {
		return
	}
	for _, series := range c.byTag[tagIn(id)] {
		dates := c.datesOf(series)
		pieces, known := dates[date]
		switch old := c.old[series]; {
		case old == nil || old.sheets[date] == nil:
			dates[date] = nil
		case !known:
			dates[date] = touched{}
			dates[date].add(old.sheets[date], id)
		case pieces != nil:
			pieces.add(old.sheets[date], id)
		}
	}
}
