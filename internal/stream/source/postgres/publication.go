package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/source"
)

// publicationState is the publication as the server has it. Its oid is 0 if there is none.
type publicationState struct {
	oid uint32
	// edition is the transaction that made it or last altered it, so even an option that was set and set back shows.
	edition   uint32
	owned     bool
	allTables bool
	whole     bool // it has the options of publicationOptions
	roster    *roster
}

func (d *database) readPublication(ctx context.Context, q querier) (p publicationState, err error) {
	var comment string
	err = q.QueryRow(ctx, `SELECT oid, xmin, pg_has_role(pubowner, 'USAGE'), puballtables,
		pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot AND coalesce(to_jsonb(p)->>'pubgencols', 's') = 's',
		coalesce(obj_description(oid, 'pg_publication'), '') FROM pg_publication p WHERE pubname = $1`,
		d.publication).Scan(&p.oid, &p.edition, &p.owned, &p.allTables, &p.whole, &comment)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return p, err
	}
	p.roster, err = parseRoster(comment)
	return p, err
}

func (d *database) publicationOptions() string {
	options := "publish = 'insert, update, delete, truncate', publish_via_partition_root = true"
	if d.version >= generatedVersion {
		options += ", publish_generated_columns = stored"
	}
	return "(" + options + ")"
}

func (d *database) createPublication() string {
	return "CREATE PUBLICATION " + quote(d.publication) + " WITH " + d.publicationOptions() + ";"
}

func (d *database) alterPublication(how string) string {
	return "ALTER PUBLICATION " + quote(d.publication) + " " + how + ";"
}

func (d *database) partialPublication() source.Finding {
	return source.Finding{
		Problem:    fmt.Sprintf("the options of the publication %s leave changes out", d.publication),
		Statements: []string{d.alterPublication("SET " + d.publicationOptions())},
	}
}

// editing runs a transaction in which no other process changes the publication or its roster.
func (d *database) editing(ctx context.Context, edit func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, d.pool, func(tx pgx.Tx) error {
		// The timeout frees the lock if this process is paused.
		_, err := tx.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', '10s', true),
			pg_advisory_xact_lock(hashtextextended('tieout publication ' || $1, 0))`, d.publication)
		if err != nil {
			return err
		}
		return edit(tx)
	})
}

func (d *database) ensurePublication(ctx context.Context) (edition uint32, made bool, err error) {
	err = d.editing(ctx, func(tx pgx.Tx) error {
		p, err := d.readPublication(ctx, tx)
		if made = err == nil && p.oid == 0; made {
			if _, err = tx.Exec(ctx, d.createPublication()+d.storeRoster(&roster{Format: rosterFormat, Made: true})); err == nil {
				p, err = d.readPublication(ctx, tx)
			}
		}
		if edition = p.edition; err == nil && !p.whole {
			return stopFor(d.partialPublication())
		}
		return err
	})
	return edition, made, err
}

// releasePublication leaves one that somebody else made, less its roster.
func (d *database) releasePublication(ctx context.Context) error {
	return d.editing(ctx, func(tx pgx.Tx) error {
		p, err := d.readPublication(ctx, tx)
		switch {
		case err != nil || !p.owned:
		case p.roster.Made:
			_, err = tx.Exec(ctx, "DROP PUBLICATION "+quote(d.publication))
		case len(p.roster.Tables) > 0:
			_, err = tx.Exec(ctx, "COMMENT ON PUBLICATION "+quote(d.publication)+" IS NULL")
		}
		return err
	})
}

// expect sets the edition that the publication must keep, or with 0 forgets what was known of it.
func (d *database) expect(edition uint32) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.followed = edition; edition == 0 {
		d.listed = nil
	}
}

// unaltered fails if the publication is not the one under which capture started.
func (d *database) unaltered(p publicationState) error {
	d.mu.Lock()
	followed := d.followed
	d.mu.Unlock()
	switch {
	case followed == 0 || followed == p.edition:
		return nil
	case p.oid == 0:
		return d.lost(fmt.Sprintf("the publication %s has been dropped or renamed", d.publication))
	}
	return d.lost(fmt.Sprintf("the publication %s has been altered or recreated, and may have left changes out", d.publication))
}
