package audit

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tieout/tieout/internal/books"
)

func runKey(r *books.Run) string { return fmt.Sprint(r.Series, " ", int64(r.Place)) }

func runText(r *books.Run) string {
	return fields(struct {
		*books.Run
		Pruned bool `json:"pruned"`
	}{r, r.Pruned})
}

// runName is for a person.
func (c *check) runName(key string) string {
	var id int64
	var place books.Place
	_, _ = fmt.Sscan(key, &id, &place) // runKey wrote it
	name := "the run of " + place.Date()
	if place.IsAdjustment() {
		name = "an adjustment on " + place.Date()
	}
	return name + c.inSeries(id)
}

func (c *check) inSeries(id int64) string {
	if series, err := c.tx.SeriesByID(id); err == nil {
		return " in " + series.String()
	}
	return ""
}

func (c *check) readRuns() error {
	all, err := c.tx.FindSeries("", "")
	if err != nil {
		return err
	}
	for _, series := range all {
		runs, err := c.tx.Runs(series.ID, "1 = 1")
		_, malformed := errors.AsType[*json.SyntaxError](err)
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); malformed || mistyped {
			c.find(0, "the figures of %s cannot be read", c.runName(runKey(runs[len(runs)-1])))
		} else if err != nil {
			return err
		}
		for _, run := range runs {
			c.Runs++
			c.tally.hold(kindRun, runKey(run), runText(run))
			if run.Pruned {
				continue
			}
			if err := c.requireKept(func() string { return c.runName(runKey(run)) }, run.PlanFile, run.RowFiles[0], run.RowFiles[1], run.MatchFile); err != nil {
				return err
			}
		}
	}
	return nil
}

// requireKept finds files that are needed and that the next prune would take for litter.
func (c *check) requireKept(user func() string, digests ...string) error {
	for _, digest := range digests {
		if kept, err := c.isKept(digest); err != nil {
			return err
		} else if !kept {
			c.find(0, "%s needs the file %s, which is not on the books' list of kept files", user(), digest)
		}
	}
	return nil
}
