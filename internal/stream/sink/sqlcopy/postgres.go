package sqlcopy

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/stream/change"
)

// postgres is Greenplum too.
type postgres struct {
	// early says that it is from before PostgreSQL 12, as Greenplum 6 is: that is built on 9.4.
	early bool
	// distributed says that it is Greenplum, or comes from it.
	distributed bool
}

// postgresLateSettings are those that an early server lacks. Without row security, a policy is an error, and hides
// no row. A plan that is kept from when a table was small would read all of it for each statement of a long load.
const postgresLateSettings = `select set_config(name, case name when 'row_security' then 'off' else 'force_custom_plan' end, false)
	from pg_settings where name in ('row_security', 'plan_cache_mode')`

func openPostgres(ctx context.Context, r *connect.Resolver, c *connect.Connection) (*sql.DB, dialect, error) {
	config, err := database.PostgresConfig(r, c)
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(config.RuntimeParams, map[string]string{
		"TimeZone": "UTC", "DateStyle": "ISO, YMD", "IntervalStyle": "postgres", "extra_float_digits": "3", "bytea_output": "hex",
		"statement_timeout": "0",
	})
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, postgresLateSettings)
		return err
	}))
	var d postgres
	err = db.QueryRowContext(ctx, "select current_setting('server_version_num')::int < 120000, version() ~ 'Greenplum|Cloudberry|Greengage'").Scan(&d.early, &d.distributed)
	const wrongPassword = "28P01"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == wrongPassword {
		err = refusal // the rest tells of an attempt with TLS, which is not the cause
	}
	return db, d, err
}

func (postgres) quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func (postgres) bind(statement string) string {
	var bound strings.Builder
	for i, part := range strings.Split(statement, "?") {
		if i > 0 {
			fmt.Fprint(&bound, "$", i)
		}
		bound.WriteString(part)
	}
	return bound.String()
}

func (postgres) seize(ctx context.Context, conn *sql.Conn, lock string) error {
	const key = "hashtext('tieout ' || coalesce(current_schema(), '')), hashtext($1)"
	const oust = `select count(pg_terminate_backend(pid)) from pg_locks, (select ` + key + `) as wanted (high, low)
		where locktype = 'advisory' and granted and pid <> pg_backend_pid() and (classid, objid, objsubid) = (high::oid, low::oid, 2)
		and database = (select oid from pg_database where datname = current_database())`
	for {
		var held bool
		if err := conn.QueryRowContext(ctx, "select pg_try_advisory_lock("+key+")", lock).Scan(&held); held || err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, oust, lock); err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, "select pg_sleep(0.01)"); err != nil {
			return err
		}
	}
}

// nativeTypes are those of PostgreSQL's own that a copy keeps, though their kind is text.
var nativeTypes = regexp.MustCompile(`^(uuid|inet|cidr|macaddr8?|interval|(smallint|integer|bigint|numeric|real|double precision|boolean|text|character varying|uuid|date|jsonb)\[\])$`)

var postgresTypes = map[change.Kind]string{
	change.Boolean: "boolean", change.Float: "double precision", change.Bytes: "bytea", change.JSON: "json",
	change.Date: "date", change.Time: "time", change.Timestamp: "timestamp", change.Instant: "timestamptz",
}

func (postgres) typeOf(c change.Column, keyBytes int) string {
	const widestDecimal = 1000
	switch bits := signedBits(c); {
	case c.Kind == change.Integer && c.Size > 0 && bits <= 16:
		return "smallint"
	case c.Kind == change.Integer && c.Size > 0 && bits <= 32:
		return "integer"
	case c.Kind == change.Integer && c.Size > 0 && bits <= 64:
		return "bigint"
	case c.Kind == change.Integer, c.Kind == change.Decimal:
		if c = asDecimal(c); c.Size == 0 || c.Size > widestDecimal {
			return "numeric"
		}
		return fmt.Sprintf("numeric(%d,%d)", c.Size, c.Scale)
	case c.Kind == change.Float && c.Size == 32:
		return "real"
	case c.Kind == change.JSON && (c.Type == "jsonb" || keyBytes > 0):
		return "jsonb"
	case c.Kind == change.Text && nativeTypes.MatchString(c.Type):
		return c.Type
	case postgresTypes[c.Kind] != "":
		return postgresTypes[c.Kind]
	case keyBytes > 0:
		return `text collate "C"`
	}
	return "text"
}

func (d postgres) create(t *table, definitions, key string) string {
	spread := ""
	if d.distributed {
		spread = " distributed by (" + key + ")"
	}
	// Sent together, the two are one transaction.
	return "create table " + t.quoted + " (" + definitions + ", primary key (" + key + "))" + spread + "; comment on table " + t.quoted + " is '" + t.role.comment + "'"
}

func (postgres) alter(t *table, clauses []string) string { return alterAtOnce(t, clauses) }

func (d postgres) retype(c *column, to string) string {
	return "alter column " + d.quote(c.Name) + " type " + to
}

// reading goes through the type's own output, since a cast to text changes some, such as inet.
func (d postgres) reading(c *column) string {
	if c.Kind == change.Bytes {
		return d.quote(c.Name)
	}
	return fmt.Sprintf("case when num_nulls(%s) = 0 then concat(%[1]s) end", d.quote(c.Name))
}

func (postgres) classify(err error) trouble {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok || len(refusal.Code) != 5:
		return passing
	// Somebody else has made, dropped or altered a table, and the next owner will see how it is.
	case slices.Contains([]string{"42P01", "42P07", "42701", "42703", "42710"}, refusal.Code), refusal.SchemaName == "pg_catalog":
		return passing
	}
	switch refusal.Code[:2] {
	case "21", "22", "23", "54", "P0":
		return ofData
	case "0A", "2B", "3F", "42":
		return ofSetup
	}
	return passing
}
