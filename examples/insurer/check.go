package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"github.com/tieout/tieout/examples/internal/feed"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/watch/gate"
)

const patience = 5 * time.Minute

func warehouse(dir string) string { return filepath.Join(dir, "insurer.duckdb") }

// check waits until the watch has all that was committed, and compares it with the company's own account.
func (c *company) check(ctx context.Context, w *feed.Watch, dir string, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := gate.Ask(ctx, w.Board, "now", patience)
	if err != nil {
		return err
	}
	if answer.Through.IsZero() || answer.Checked.Before(answer.Through) {
		return errors.Join(errors.New("the watch did not catch up"), answer.WriteText(out))
	}
	want, held := c.account()
	const layout = "%-12s %9v %13v %13v %13v %12v\n"
	fmt.Fprintf(out, layout, "", "policies", "premium", "collected", "claims paid", "open claims")
	differs := false
	show := func(name string, b book) {
		fmt.Fprintf(out, layout, name, b.Policies, b.Premium, b.Collected, b.ClaimsPaid, b.OpenClaims)
		differs = differs || b != want
	}
	show("the feed", want)
	got, err := await(ctx, answer.Through, func() (book, time.Time, error) { return fromPage(ctx, w.URL) })
	if err != nil {
		return err
	}
	if show("live metric", got); duck.Linked {
		if got, err = await(ctx, answer.Through, func() (book, time.Time, error) { return fromWarehouse(ctx, w, dir) }); err != nil {
			return err
		}
		show("DuckDB", got)
	}
	fmt.Fprintf(out, "\nThe feed left %d policies mistyped, and %d are in quarantine. Everything is in %s.\n", held, answer.Quarantined, dir)
	if differs || int(answer.Quarantined) != held {
		return errors.New("the watch and the feed disagree")
	}
	return nil
}

// await reads a book until it holds through a moment.
func await(ctx context.Context, through time.Time, read func() (book, time.Time, error)) (book, error) {
	for {
		b, safe, err := read()
		if err == nil && !safe.Before(through) {
			return b, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return b, errors.Join(context.Cause(ctx), err)
		}
	}
}

func fromPage(ctx context.Context, url string) (b book, safe time.Time, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/live/metrics/book", nil)
	if err != nil {
		return b, safe, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return b, safe, err
	}
	var snapshot struct {
		Through time.Time
		Rows    [1]book
	}
	err = errors.Join(json.NewDecoder(response.Body).Decode(&snapshot), response.Body.Close())
	return snapshot.Rows[0], snapshot.Through, err
}

func fromWarehouse(ctx context.Context, w *feed.Watch, dir string) (b book, safe time.Time, err error) {
	db, err := duck.Open(ctx, w.Resolver, warehouse(dir), duck.Options{ReadOnly: true})
	if err != nil {
		return b, safe, err
	}
	var micros sql.NullInt64
	err = db.QueryRowContext(ctx, `
		select count(*), sum(premium)::text, sum(collected)::text, sum(claims_paid)::text, sum(open_claims), (select epoch_us(safe_point) from tieout_loads)
		from policies`).Scan(&b.Policies, &b.Premium, &b.Collected, &b.ClaimsPaid, &b.OpenClaims, &micros)
	return b, time.UnixMicro(micros.Int64), errors.Join(err, db.Close())
}
