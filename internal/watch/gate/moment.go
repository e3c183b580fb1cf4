package gate

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	capture "github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/intake"
)

// isNow stands for the moment that markers have yet to give.
const isNow = 0

// lostPlus is a time whose zone was not escaped in a URL.
var lostPlus = regexp.MustCompile(`^(.*\d:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$`)

// parse takes a date to be the end of that business day: its start would let a payout pass on a day that was not checked.
func (g *Gate) parse(text string) (int64, error) {
	text = strings.TrimSpace(text)
	switch {
	case strings.EqualFold(text, "now"):
		return isNow, nil
	case text != "" && figures.CheckDates(text) == nil && text > "1970-01-02":
		return g.calendar.EndOf(text), nil
	}
	spelled := strings.ToLower(text)
	if strings.Contains(text, ":") {
		spelled = lostPlus.ReplaceAllString(strings.ToUpper(text), "$1+$2")
	}
	moment, err := capture.ParseTime(spelled, time.Now())
	if err != nil {
		return 0, &fault.Error{
			Problem: fault.Quote(text) + " is not a moment to check through",
			Mend:    "write now, a time with its zone such as 2026-11-30T18:00:00+08:00, a date for the end of that business day, or a length of time ago such as 5m",
		}
	}
	return moment, nil
}

// now returns a moment that is past all that happened before the call, by each source's own clock.
func (g *Gate) now(ctx context.Context) (int64, error) {
	b := g.board
	if err := b.Bus.Sync(ctx); err != nil {
		return 0, err
	}
	progress, err := board.Progressed.Copy(b.View, "")
	if err != nil {
		return 0, err
	}
	if len(progress.Tables) == 0 {
		return 0, errors.New("no marker can be written before the watch has begun to read its tables")
	}
	var tables []*capture.Table
	for name := range progress.Tables {
		if b.Watch.IsCaptured(name) {
			tables = append(tables, b.Watch.Capture.Table(name))
		}
	}
	var captured, taken int64
	group, ctx := errgroup.WithContext(ctx)
	if len(tables) > 0 {
		group.Go(func() (err error) {
			captured, err = b.Capture.Now(ctx, tables...)
			return err
		})
	}
	group.Go(func() (err error) {
		taken, err = intake.Now(ctx, b)
		return err
	})
	if err := group.Wait(); err != nil {
		return 0, err
	}
	if max(captured, taken) == isNow {
		return 0, errors.New("the watch has no source that a marker can pass through")
	}
	return max(captured, taken), nil
}
