package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/source"
)

// rights is what the user may do with a table.
type rights struct{ owns, enters, reads, hidden bool }

func (d *database) readRights(ctx context.Context, tables []*relation) (map[uint32]rights, error) {
	all := map[uint32]rights{}
	var oid uint32
	var r rights
	rows, _ := d.pool.Query(ctx, `SELECT oid, pg_has_role(relowner, 'USAGE'), has_schema_privilege(relnamespace, 'USAGE'),
		has_table_privilege(oid, 'SELECT'), row_security_active(oid) FROM pg_class WHERE oid = ANY($1)`, oidsOf(tables))
	_, err := pgx.ForEachRow(rows, []any{&oid, &r.owns, &r.enters, &r.reads, &r.hidden}, func() error {
		all[oid] = r
		return nil
	})
	return all, err
}

func (d *database) hiddenRows(n source.Name) source.Finding {
	return source.Finding{
		Problem:    fmt.Sprintf("row-level security would hide rows of %s from a snapshot", n),
		Statements: []string{"ALTER ROLE " + quote(d.user) + " BYPASSRLS;"},
	}
}

func (d *database) checkTables(ctx context.Context, f *findings) error {
	s, err := d.survey(ctx, d.pool, nil)
	if err != nil {
		return err
	}
	all, err := d.readRights(ctx, s.wanted)
	if err != nil {
		return err
	}
	var creates bool
	if err := d.pool.QueryRow(ctx, `SELECT has_database_privilege(current_database(), 'CREATE')`).Scan(&creates); err != nil {
		return err
	}
	othersTables := slices.ContainsFunc(s.wanted, func(r *relation) bool { return !all[r.oid].owns })

	subject, user := "publication "+d.publication, quote(d.user)
	handOver := d.alterPublication("OWNER TO " + user)
	switch {
	case s.oid == 0:
		f.test(subject, creates && !othersTables, fmt.Sprintf("the user %s may not make it, or may not put the tables in it", d.user), d.createPublication(), handOver)
	case !s.whole:
		f.add(subject, d.partialPublication())
	default:
		if s.allTables { // only a superuser can own it
			handOver = "-- let capture have a publication of its own"
		}
		f.advise(subject, s.owned, fmt.Sprintf("the user %s does not own it, so a new partition brings a new snapshot, and each start waits for open transactions", d.user),
			handOver, "-- if capture has started, then run: tieout capture resync FILE "+d.Spec.Name)
	}

	removed := map[*relation]bool{}
	for _, r := range s.removed {
		removed[r] = true
	}
	for _, r := range s.wanted {
		may, problems := all[r.oid], append(unfitness(r), d.misPublished(r)...)
		lack := func(problem, statement string) {
			problems = append(problems, source.Finding{Problem: problem, Statements: []string{statement}})
		}
		if !may.enters {
			lack(fmt.Sprintf("the user %s may not use the schema %s", d.user, r.Space), "GRANT USAGE ON SCHEMA "+quote(r.Space)+" TO "+user+";")
		}
		if !may.reads {
			lack(fmt.Sprintf("the user %s may not read it", d.user), "GRANT SELECT ON "+quoteTable(r.Name)+" TO "+user+";")
		}
		if may.hidden {
			problems = append(problems, d.hiddenRows(r.Name))
		}
		switch {
		case r.member != 0 || len(r.shape.virtual) > 0: // publishing that would stop its writers
		case removed[r]:
			lack("it has been taken out of the publication", d.addTable(r))
		case !may.owns || s.oid != 0 && !s.owned:
			lack(fmt.Sprintf("it is not in the publication, and the user %s may not add it", d.user), d.addTable(r))
		}
		f.add("table "+r.String(), problems...)
	}
	return nil
}
