package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/spec"
)

// A unit is held for as long as its holder's row is there, so one statement renews all of a process's
// leases, and one ends them. Changed differs whenever a holder's units do.
const schema = `SELECT pg_advisory_xact_lock(hashtextextended('tieout leases', 0));
CREATE TABLE IF NOT EXISTS tieout_lease_holders (
	id text PRIMARY KEY, capture text NOT NULL, format integer NOT NULL, process text NOT NULL, units text[] NOT NULL,
	expires timestamptz NOT NULL, changed bigint NOT NULL DEFAULT txid_current());
CREATE TABLE IF NOT EXISTS tieout_leases (
	capture text, unit text, holder text NOT NULL REFERENCES tieout_lease_holders ON DELETE CASCADE, PRIMARY KEY (capture, unit));
CREATE INDEX IF NOT EXISTS tieout_leases_holder ON tieout_leases (holder)`

const undefinedTable = "42P01"

// store is one process's view of the database. Each change is one statement, so a paused process holds no lock.
type store struct {
	pool        *pgxpool.Pool
	connection  *connect.Connection
	place       fault.Place
	capture, id string
	term        time.Duration
	lists       map[string][]string // the holders' units, which never change
}

func openStore(r *connect.Resolver, c *spec.Capture) (_ *store, err error) {
	s := &store{place: c.Leases.Place, capture: c.Name, id: rand.Text(), term: cmp.Or(c.Leases.Term, 10*time.Second)}
	if s.connection, err = c.Leases.Resolve(r); err != nil {
		return nil, err
	}
	config, err := database.PostgresConfig(r, s.connection)
	if err == nil {
		config.ConnectTimeout = min(config.ConnectTimeout, s.term)
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // plans made for an empty table would not suit a full one
		config.RuntimeParams["default_transaction_isolation"] = "read committed"
		config.RuntimeParams["statement_timeout"] = strconv.FormatInt(s.term.Milliseconds(), 10)
		s.pool, err = database.PostgresPool(config, 2)
	}
	return s, s.explain(err)
}

func (s *store) close() { s.pool.Close() }

func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// lasting reports whether an error is one of settings or rights: a password, a database, a schema or a grant.
func lasting(err error) bool {
	_, ours := errors.AsType[*fault.Error](err)
	c := code(err)
	return ours || strings.HasPrefix(c, "28") || c == "3D000" || c == "3F000" || c == "42501" || c == "42703"
}

func (s *store) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	return &fault.Error{
		Place: s.place, Problem: "cannot use the leases: " + s.connection.Scrub(strings.Join(strings.Fields(err.Error()), " ")),
		Mend: "check the address, that the server is up, and that the user may create tables there",
	}
}

func (s *store) join(ctx context.Context, units []string) error {
	insert := func() error {
		_, err := s.pool.Exec(ctx, `INSERT INTO tieout_lease_holders (id, capture, format, process, units, expires)
			VALUES ($1, $2, $3, $4, coalesce($5::text[], '{}'), now() + $6::interval) ON CONFLICT (id) DO UPDATE SET expires = excluded.expires`,
			s.id, s.capture, format, thisProcess(), units, s.term)
		return err
	}
	if err := insert(); code(err) != undefinedTable {
		return err
	}
	if _, err := s.pool.Exec(ctx, schema); err != nil {
		return err
	}
	return insert()
}

// renew extends this process's term, unless its leases have been ended, and ends those of the processes whose
// terms are over. It returns a text that differs after any change to who is there and what they hold.
func (s *store) renew(ctx context.Context) (present bool, state string, err error) {
	err = s.pool.QueryRow(ctx, `WITH renewed AS (UPDATE tieout_lease_holders SET expires = now() + $3::interval WHERE id = $1 RETURNING id),
		ended AS (DELETE FROM tieout_lease_holders WHERE id IN (
			SELECT id FROM tieout_lease_holders WHERE capture = $2 AND id <> $1 AND expires < now() FOR UPDATE SKIP LOCKED) RETURNING id)
		SELECT EXISTS (SELECT FROM renewed), coalesce(string_agg(id || changed, ' ' ORDER BY id), '')
		FROM tieout_lease_holders WHERE capture = $2 AND id NOT IN (SELECT id FROM ended)`, s.id, s.capture, s.term).Scan(&present, &state)
	if code(err) == undefinedTable {
		return false, "", nil
	}
	return present, state, err
}

// holders returns the processes in an order that is the same for all of them.
func (s *store) holders(ctx context.Context) (all []holder, err error) {
	known := []string{}
	for id := range s.lists {
		known = append(known, id)
	}
	rows, _ := s.pool.Query(ctx, `SELECT id, format, CASE WHEN id <> ALL($2) THEN units END, ARRAY(SELECT unit FROM tieout_leases WHERE holder = id)
		FROM tieout_lease_holders WHERE capture = $1 ORDER BY id`, s.capture, known)
	lists := map[string][]string{}
	all, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (h holder, err error) {
		var stored int
		if err = row.Scan(&h.id, &stored, &h.listed, &h.held); stored > format {
			return h, laterFormat(stored)
		}
		if list, ok := s.lists[h.id]; ok {
			h.listed = list
		}
		lists[h.id] = h.listed
		return h, err
	})
	if err == nil {
		s.lists = lists
	}
	return all, err
}

// exchange gives some units up, and takes those of some others that are free, which it returns.
func (s *store) exchange(ctx context.Context, give, take []string) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `WITH holder AS (UPDATE tieout_lease_holders SET changed = txid_current() WHERE id = $1 RETURNING id),
		given AS (DELETE FROM tieout_leases WHERE capture = $2 AND unit = ANY($3) AND holder = (SELECT id FROM holder))
		INSERT INTO tieout_leases (capture, unit, holder) SELECT $2, unit, id FROM holder, unnest($4::text[]) unit ORDER BY unit
		ON CONFLICT DO NOTHING RETURNING unit`, s.id, s.capture, give, take)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func (s *store) leave(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM tieout_lease_holders WHERE id = $1`, s.id)
	return err
}

func (s *store) owners(ctx context.Context) (map[string]string, error) {
	owners := map[string]string{}
	var unit, process string
	rows, _ := s.pool.Query(ctx, `SELECT l.unit, h.process FROM tieout_leases l JOIN tieout_lease_holders h ON h.id = l.holder
		WHERE l.capture = $1 AND h.expires >= now()`, s.capture)
	_, err := pgx.ForEachRow(rows, []any{&unit, &process}, func() error {
		owners[unit] = process
		return nil
	})
	if code(err) == undefinedTable { // no process has run yet
		err = nil
	}
	return owners, err
}
