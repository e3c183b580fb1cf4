//go:build integration

package capturing

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/drill/readback"
)

// move takes a shard to another server, with a kill at each step. The subscriber
// would see a copy that was published as a second insert, and the clean-up as lost rows.
func (t *trial) move(ctx context.Context) error {
	const name, destination = "drill", "pay_1.trade_1"
	s, to := t.shards[1], t.pools[t.mariadb]
	from, origin := s.db, s.name
	order := func(step string, flags ...string) error {
		var both errgroup.Group
		both.Go(func() error {
			return t.fleet.Run(ctx, append([]string{"capture", "move", step, "FILE", name}, flags...)...)
		})
		return errors.Join(t.kill(0), both.Wait())
	}
	if err := order("begin", "--from", "pay-0/"+origin, "--to", "pay-1/"+destination); err != nil {
		return err
	}
	if err := readback.Execute(ctx, to, "CREATE TABLE "+destination+" "+columns, addFee(destination)); err != nil {
		return err
	}
	if err := copyRows(ctx, from, origin, to, destination); err != nil {
		return err
	}
	err := func() error {
		s.place.Lock()
		defer s.place.Unlock()
		if err := copyRows(ctx, from, origin, to, destination); err != nil {
			return err
		}
		s.source, s.db, s.name = "pay-1", to, destination
		return order("switch")
	}()
	if err != nil {
		return err
	}
	if err := readback.Execute(ctx, from, "DELETE FROM "+origin); err != nil {
		return err
	}
	return order("finish")
}

// copyRows makes one table of MySQL or MariaDB as another is.
func copyRows(ctx context.Context, from *sql.DB, origin string, to *sql.DB, destination string) error {
	names := []string{"id", "merchant", "amount", "version", "note", "memo", "fee"}
	rows, err := readback.Query(ctx, from, "SELECT * FROM "+origin)
	if err = errors.Join(err, readback.Execute(ctx, to, "DELETE FROM "+destination)); err != nil {
		return err
	}
	for some := range slices.Chunk(rows, 500) {
		var args []any
		for _, row := range some {
			for _, name := range names {
				text, present := row[name]
				args = append(args, sql.NullString{String: text, Valid: present})
			}
		}
		tuples := strings.Repeat(", (?, ?, ?, ?, ?, ?, ?)", len(some))[2:]
		if _, err := to.ExecContext(ctx, "INSERT INTO "+destination+" ("+strings.Join(names, ", ")+") VALUES "+tuples, args...); err != nil {
			return err
		}
	}
	return nil
}
