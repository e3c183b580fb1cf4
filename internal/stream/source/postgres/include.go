package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/source"
)

// addsAtOnce keeps the locks of one transaction within what a server has by default.
const addsAtOnce = 256

func (d *database) addTable(r *relation) string {
	return d.alterPublication("ADD TABLE ONLY " + quoteTable(r.Name))
}

func (d *database) Include(ctx context.Context, tables []*source.Table) error {
	return d.explain("publish the tables", d.include(ctx, tables))
}

func (d *database) include(ctx context.Context, tables []*source.Table) error {
	asked := make(map[source.Name]bool, len(tables))
	for _, t := range tables {
		asked[t.Name] = true
	}
	var unsettled []*relation
	for more := true; more; {
		err := d.revise(ctx, nil, func(tx pgx.Tx, s *survey) (err error) {
			unsettled, more, err = d.publish(ctx, tx, s, asked)
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(unsettled) == 0 {
		return nil
	}
	// What a transaction wrote before the table was published is left out of the log even if it commits
	// later. Once all such have ended, a snapshot has their rows.
	var family []uint32
	for _, r := range unsettled {
		family = append(family, oidsOf(r.family())...)
	}
	if err := d.awaitWriters(ctx, family, false); err != nil {
		return err
	}
	return d.revise(ctx, nil, func(_ pgx.Tx, s *survey) error {
		for _, r := range unsettled {
			if e := s.roster.Tables[r.oid]; e.Member == r.member {
				e.Settled = true
				s.roster.Tables[r.oid], s.stale = e, true
			}
		}
		return nil
	})
}

// publish adds some of the tables asked for. Once none is left to add, it returns those that are not settled.
func (d *database) publish(ctx context.Context, tx pgx.Tx, s *survey, asked map[source.Name]bool) (unsettled []*relation, more bool, err error) {
	if s.oid == 0 {
		return nil, false, d.lost(fmt.Sprintf("there is no publication %s", d.publication))
	}
	var unfit []source.Finding
	var adds []string
	for _, r := range s.wanted {
		if !asked[r.Name] {
			continue
		}
		if unfit = append(unfit, unfitness(r)...); !s.roster.Tables[r.oid].Settled {
			unsettled = append(unsettled, r)
		}
		if r.member == 0 && len(adds) < addsAtOnce {
			adds = append(adds, d.addTable(r))
		}
	}
	if len(unfit) > 0 || len(adds) == 0 {
		return unsettled, false, stopFor(unfit...)
	}
	// The lock waits for an index that is being built, or a vacuum, but holds up no writer.
	if _, err := tx.Exec(ctx, "SET LOCAL lock_timeout = '30s';"+strings.Join(adds, "")); err != nil {
		return nil, false, err
	}
	return nil, true, d.update(ctx, tx, s, nil)
}
