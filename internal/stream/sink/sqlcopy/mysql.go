package sqlcopy

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/stream/change"
)

// mysql is MariaDB too.
type mysql struct {
	// exact is the collation under which only equal bytes are equal. utf8mb4_bin ignores spaces at the end.
	exact string
	// parsesJSON is false for MariaDB, whose json is text.
	parsesJSON bool
	// infile says that the server takes LOAD DATA LOCAL, and keeps the warnings by which that tells of a spoilt value.
	infile bool
}

func openMySQL(ctx context.Context, r *connect.Resolver, c *connect.Connection) (*sql.DB, dialect, error) {
	config, err := database.MySQLConfig(r, c)
	if err == nil {
		err = config.Apply(driver.Charset("utf8mb4", "utf8mb4_bin"))
	}
	if err != nil {
		return nil, nil, err
	}
	if config.DBName == "" {
		return nil, nil, errors.New("the address names no database, as mysql://host/database does")
	}
	settings := map[string]string{}
	maps.Copy(settings, config.Params)
	maps.Copy(settings, map[string]string{
		// What does not fit is an error, and what another MySQL can hold, such as 0000-00-00, is kept.
		"sql_mode":  "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'",
		"time_zone": "'+00:00'", "autocommit": "1", "sql_safe_updates": "0", "net_write_timeout": "3600",
		"foreign_key_checks": "0", // rows arrive in order only for each key
	})
	config.Params, config.ClientFoundRows, config.InterpolateParams, config.MaxAllowedPacket = settings, true, true, 0
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, nil, err
	}
	db := sql.OpenDB(connector)
	var version string
	var infile bool
	if err = db.QueryRowContext(ctx, "select version(), @@local_infile and @@max_error_count > 1").Scan(&version, &infile); strings.Contains(version, "MariaDB") {
		return db, mysql{exact: "utf8mb4_nopad_bin", infile: infile}, err
	}
	return db, mysql{exact: "utf8mb4_0900_bin", parsesJSON: true, infile: infile}, err
}

func (mysql) quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (mysql) bind(statement string) string { return statement }

func (mysql) seize(ctx context.Context, conn *sql.Conn, lock string) error {
	const name, unknownSession = "concat('tieout ', left(sha2(concat(database(), '/', ?), 256), 48))", 1094
	for wait := 0; ; wait = 1 {
		var held, holder sql.NullInt64
		if err := conn.QueryRowContext(ctx, "select get_lock("+name+", ?), is_used_lock("+name+")", lock, wait, lock).Scan(&held, &holder); held.Int64 == 1 || err != nil {
			return err
		}
		if holder.Valid {
			_, err := conn.ExecContext(ctx, fmt.Sprint("kill ", holder.Int64))
			if refusal, ok := errors.AsType[*driver.MySQLError](err); err != nil && (!ok || refusal.Number != unknownSession) {
				return err
			}
		}
	}
}

const widestMySQLDecimal, finestMySQLDecimal = 65, 30

var mysqlIntegers = []struct {
	name string
	bits int
}{{"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}}

var mysqlTypes = map[change.Kind]string{
	change.Boolean: "tinyint(1)", change.Float: "double", change.Bytes: "longblob",
	change.Date: "date", change.Time: "time(6)", change.Timestamp: "datetime(6)", change.Instant: "datetime(6)",
}

func (d mysql) typeOf(c change.Column, keyBytes int) string {
	for _, integer := range mysqlIntegers {
		if c.Kind == change.Integer && c.Size > 0 && c.Size <= integer.bits && c.Unsigned {
			return integer.name + " unsigned"
		} else if c.Kind == change.Integer && c.Size > 0 && c.Size <= integer.bits {
			return integer.name
		}
	}
	if c.Kind == change.Integer || c.Kind == change.Decimal {
		if c = asDecimal(c); c.Size == 0 {
			c.Size, c.Scale = widestMySQLDecimal, finestMySQLDecimal
		}
	}
	switch {
	case c.Kind == change.Decimal && c.Size <= widestMySQLDecimal && c.Scale <= finestMySQLDecimal:
		return fmt.Sprintf("decimal(%d,%d)", c.Size, c.Scale)
	case c.Kind == change.Float && c.Size == 32:
		return "float"
	case c.Kind == change.Bytes && keyBytes > 0:
		return fmt.Sprintf("varbinary(%d)", keyBytes)
	case mysqlTypes[c.Kind] != "":
		return mysqlTypes[c.Kind]
	case keyBytes > 0:
		return fmt.Sprintf("varchar(%d) collate %s", keyBytes/4, d.exact)
	case c.Kind == change.JSON && d.parsesJSON:
		return "json"
	}
	return "longtext collate " + d.exact
}

func (d mysql) create(t *table, definitions, key string) string {
	return "create table " + t.quoted + " (" + definitions + ", primary key (" + key + ")) engine InnoDB row_format dynamic collate " + d.exact + " comment '" + t.role.comment + "'"
}

func (mysql) alter(t *table, clauses []string) string { return alterAtOnce(t, clauses) }

func (d mysql) retype(c *column, to string) string {
	// The type for a decimal of no limit has limits here, and may be narrower than the column.
	whole := asDecimal(c.Column).Size - c.Scale
	if to == d.typeOf(change.Column{Kind: change.Decimal}, 0) && (whole > widestMySQLDecimal-finestMySQLDecimal || c.Scale > finestMySQLDecimal) {
		return ""
	}
	if c.required {
		to += " not null"
	}
	return "modify column " + d.quote(c.Name) + " " + to
}

func (d mysql) reading(c *column) string {
	switch name := d.quote(c.Name); c.Kind {
	case change.Bytes:
		return name
	case change.Float: // a FLOAT by itself is shown to six digits
		return "cast(" + name + " + 0e0 as char)"
	case change.Integer: // BIT is bytes by itself
		return "cast(" + name + " + 0 as char)"
	default:
		return "cast(" + name + " as char)"
	}
}

func (mysql) classify(err error) trouble {
	if _, warned := errors.AsType[warning](err); warned || errors.Is(err, driver.ErrPktTooLarge) {
		return ofData
	}
	refusal, ok := errors.AsType[*driver.MySQLError](err)
	if !ok {
		return passing
	}
	switch refusal.Number {
	case 1050, 1054, 1146, 1203, 1226: // somebody else has made, altered or dropped a table, or has taken the connections
		return passing
	case 1118, 1265, 1364, 1366, 1526, 1644, 3819: // a row too large, a value cut or absent, no partition, a trigger, a check
		return ofData
	case 1095, 1273: // another user's session, an unknown collation
		return ofSetup
	}
	switch string(refusal.SQLState[:2]) {
	case "22", "23":
		return ofData
	case "0A", "3D", "42":
		return ofSetup
	}
	return passing
}
