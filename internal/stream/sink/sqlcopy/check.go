package sqlcopy

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/stream/source"
)

// Check tests that the user may make and write the sink's tables. It changes nothing.
func (r *replica) Check(ctx context.Context) ([]source.Finding, error) {
	places := []string{stateTable}
	for _, name := range r.Spec.Tables {
		places = append(places, r.Spec.PlaceOf(name))
	}
	var findings []source.Finding
	for _, place := range places {
		t := r.tableAt(place)
		f, err := r.lacks(ctx, r.db, t)
		if err == nil && f.Problem == "" {
			if err = r.describe(ctx, r.db, t); t.flaw != "" {
				f.Problem = t.flaw + "; " + t.flawMend
			}
		}
		if err != nil {
			return findings, r.explain("checking table "+place, err)
		}
		// What a whole schema lacks is said once.
		if f.Problem == "" || !slices.ContainsFunc(findings, func(said source.Finding) bool { return said.Problem == f.Problem && f.Statements != nil }) {
			f.Subject = "table " + place
			findings = append(findings, f)
		}
	}
	return findings, nil
}

func lack(problem string, statements ...string) source.Finding {
	return source.Finding{Problem: problem, Statements: statements}
}

// postgresRights leaves out the right to delete for the sink's own row, which is never deleted.
const postgresRights = `select quote_ident(current_user), quote_ident(name), n.oid is not null, c.oid is not null,
		coalesce(has_schema_privilege(n.oid, 'USAGE'), false), coalesce(has_schema_privilege(n.oid, 'CREATE'), false),
		coalesce(has_table_privilege(c.oid, 'SELECT') and has_table_privilege(c.oid, 'INSERT') and has_table_privilege(c.oid, 'UPDATE')
			and ($3 or has_table_privilege(c.oid, 'DELETE')), false)
	from (select coalesce(nullif($1::text, ''), (select nspname from pg_class join pg_namespace s on s.oid = relnamespace
		where relname = $2 and pg_table_is_visible(pg_class.oid)), current_schema(), 'public')) as space (name)
	left join pg_namespace n on nspname = name left join pg_class c on relnamespace = n.oid and relname = $2`

func (postgres) lacks(ctx context.Context, db *sql.DB, t *table) (source.Finding, error) {
	var user, space string
	var hasSpace, hasTable, enters, creates, writes bool
	err := db.QueryRowContext(ctx, postgresRights, t.space, t.bare, t.name == stateTable).Scan(&user, &space, &hasSpace, &hasTable, &enters, &creates, &writes)
	switch {
	case err != nil:
		return source.Finding{}, err
	case !hasSpace:
		return lack("there is no schema "+space, "CREATE SCHEMA "+space+" AUTHORIZATION "+user), nil
	case !hasTable && (!enters || !creates):
		return lack(fmt.Sprintf("the user %s may not make tables in the schema %s", user, space), "GRANT USAGE, CREATE ON SCHEMA "+space+" TO "+user), nil
	case hasTable && (!enters || !writes):
		return lack(fmt.Sprintf("the user %s may not read and write %s", user, t.name),
			"GRANT USAGE ON SCHEMA "+space+" TO "+user, "GRANT SELECT, INSERT, UPDATE, DELETE ON "+t.quoted+" TO "+user), nil
	}
	return source.Finding{}, nil
}

// lacks prepares statements and runs none. That has the server weigh its grants, roles and wildcards, even on a table that is not there.
func (d mysql) lacks(ctx context.Context, db *sql.DB, t *table) (source.Finding, error) {
	const deniedDatabase, deniedTable = 1044, 1142
	var account, space string
	var hasSpace, hasTable bool
	err := db.QueryRowContext(ctx, `select current_user(), name, exists (select 1 from information_schema.schemata where schema_name = name),
		exists (select 1 from information_schema.tables`+ofMySQLTable+`) from (select coalesce(nullif(?, ''), database()) as name) as place`,
		t.space, t.bare, t.space).Scan(&account, &space, &hasSpace, &hasTable)
	if err != nil {
		return source.Finding{}, err
	}
	at := strings.LastIndex(account, "@")
	user := d.quote(account[:max(at, 0)]) + "@" + d.quote(account[at+1:])
	grant := "GRANT CREATE, ALTER, SELECT, INSERT, UPDATE, DELETE ON " + d.quote(space) + ".* TO " + user
	if !hasSpace {
		return lack(fmt.Sprintf("there is no database %s, or %s may not see it", space, user), "CREATE DATABASE IF NOT EXISTS "+d.quote(space), grant), nil
	}
	trials := []string{"select 1 from %s", "insert into %s () values ()", "update %s set `_` = 0"}
	if t.name != stateTable {
		trials = append(trials, "delete from %s")
	}
	if !hasTable {
		trials = append(trials, "create table %s (`_` int)")
	}
	for _, trial := range trials {
		statement, err := db.PrepareContext(ctx, fmt.Sprintf(trial, t.quoted))
		switch refusal, refused := errors.AsType[*driver.MySQLError](err); {
		case err == nil:
			_ = statement.Close() // it was never run
		case !refused:
			return source.Finding{}, err
		case refusal.Number == deniedDatabase || refusal.Number == deniedTable:
			return lack(fmt.Sprintf("%s may not make, read and write the sink's tables in %s", user, space), grant), nil
		}
	}
	return source.Finding{}, nil
}
