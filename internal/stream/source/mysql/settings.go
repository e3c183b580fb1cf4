package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/source"
)

// setting is one that capture needs, or is better for.
type setting struct {
	name, want string
	otherwise  string
	warning    bool
	// restart says that it can be set only as the server starts.
	restart bool
}

// settings has those of both kinds of server. One that a server does not have is passed over.
var settings = []setting{
	{name: "log_bin", want: "ON", otherwise: "there is no log to read", restart: true},
	{name: "binlog_format", want: "ROW", otherwise: "writes are logged without their rows"},
	{name: "binlog_row_image", want: "FULL", otherwise: "rows are logged in part"},
	{name: "binlog_row_metadata", want: "FULL", otherwise: "the log does not name columns"},
	{name: "binlog_row_value_options", want: "", otherwise: "JSON documents are logged in part"},
	{name: "enforce_gtid_consistency", want: "ON", otherwise: "GTIDs cannot be switched on"},
	{name: "gtid_mode", want: "ON", otherwise: "transactions have no name to resume from"},
	{name: "binlog_order_commits", want: "ON", otherwise: "a snapshot may miss what the log has already shown"},
	{name: "show_gipk_in_create_table_and_information_schema", want: "ON", otherwise: "the catalogue hides columns that the log has"},
	{name: "gtid_strict_mode", want: "ON", otherwise: "a stray write to a replica can fork the history unseen", warning: true},
	{name: "sync_binlog", want: "1", otherwise: "a power cut can take back published transactions, and give their GTIDs to others", warning: true},
}

const leastRetention = 24 * 60 * 60

var gtidModes = []string{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"}

func (s setting) mend(f *facts, value string) (statements []string) {
	set := func(value string) string {
		if value == "" {
			value = "''"
		}
		if f.mariadb {
			return fmt.Sprintf("SET GLOBAL %s = %s;", s.name, value)
		}
		return fmt.Sprintf("SET PERSIST %s = %s;", s.name, value)
	}
	switch {
	case s.restart:
		return []string{fmt.Sprintf("-- add %s to the server's configuration file, and restart it", s.name)}
	case s.name == "gtid_mode": // it moves one step at a time
		for _, step := range gtidModes[slices.Index(gtidModes, value)+1:] {
			if step == "ON" {
				statements = append(statements, "-- on every server, wait until the status Ongoing_anonymous_transaction_count is 0 and replicas have caught up")
			}
			statements = append(statements, set(step))
		}
		return statements
	}
	if statements = []string{set(s.want)}; f.mariadb {
		statements = append(statements, fmt.Sprintf("-- add %s=%s to the server's configuration file, or a restart undoes this", s.name, s.want))
	}
	if slices.Contains([]string{"binlog_format", "binlog_row_image", "binlog_row_value_options"}, s.name) {
		statements = append(statements, "-- sessions that are open keep the old value: have the applications connect again")
	}
	return statements
}

// checkVersion refuses early releases of MySQL 8 too, whose table maps we would misread without an error.
func checkVersion(f *facts) source.Finding {
	version := source.Finding{Subject: "version"}
	if f.mariadb && !f.atLeast(10, 5) || !f.atLeast(8, 0, 22) {
		version.Problem = f.version + " does not describe columns in its log as capture needs"
		version.Statements = []string{"-- upgrade to MySQL 8.0.22 or MariaDB 10.5, or later"}
	}
	return version
}

func (d *shard) checkSettings(ctx context.Context, s *server, f *facts) ([]source.Finding, error) {
	all := settings
	if len(d.servers) > 1 {
		all = append(slices.Clip(all), setting{name: "log_slave_updates", want: "ON", otherwise: "as a replica it logs nothing to resume from", warning: true, restart: true})
	}
	retention := setting{name: "binlog_expire_logs_seconds", want: "604800"}
	names := "'" + retention.name + "'"
	for _, x := range all {
		names += ", '" + x.name + "'"
	}
	rows, err := ask(ctx, s.pool, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ("+names+")")
	values := map[string]string{}
	for _, row := range rows {
		values[row[0]] = row[1]
	}
	findings := []source.Finding{checkVersion(f)}
	for _, x := range all {
		if value, has := values[x.name]; has && value != x.want {
			findings = append(findings, source.Finding{Subject: x.name, Problem: fmt.Sprintf("it is %s, so %s", value, x.otherwise), Warning: x.warning, Statements: x.mend(f, value)})
		} else if has {
			findings = append(findings, source.Finding{Subject: x.name})
		}
	}
	kept := source.Finding{Subject: retention.name}
	if seconds := number(values[retention.name]); seconds > 0 && seconds < leastRetention {
		kept.Problem = fmt.Sprintf("it is %d, so a capture that stops for longer than that needs a new snapshot", seconds)
		kept.Warning, kept.Statements = true, retention.mend(f, "")
	}
	return append(findings, kept), err
}

// checkFilters finds the databases of some tables, and of the markers, that the log leaves out.
func (d *shard) checkFilters(ctx context.Context, s *server, f *facts, tables []*table) (source.Finding, error) {
	query := "SHOW MASTER STATUS"
	if !f.mariadb && f.atLeast(8, 2) {
		query = "SHOW BINARY LOG STATUS"
	}
	rows, err := ask(ctx, s.pool, query)
	finding, spaces := source.Finding{Subject: "log filters"}, []string{d.markers.Space}
	if len(rows) == 0 {
		return finding, err
	}
	for _, t := range tables {
		spaces = append(spaces, t.Space)
	}
	only, ignored := rows[0][2], rows[0][3]
	spaces = slices.DeleteFunc(slices.Compact(spaces), func(space string) bool {
		listed := func(list string) bool { return slices.Contains(strings.Split(list, ","), space) }
		return listed(only) || only == "" && !listed(ignored)
	})
	if len(spaces) > 0 {
		finding.Problem = "the log leaves out " + strings.Join(spaces, ", ")
		finding.Statements = []string{"-- take binlog_do_db and binlog_ignore_db out of the server's configuration file, and restart it"}
	}
	return finding, nil
}

// demand stops the source if the server's log would not have all the changes of some tables.
func (d *shard) demand(ctx context.Context, s *server, f *facts, tables []*table) error {
	findings, err := d.checkSettings(ctx, s, f)
	if err != nil {
		return err
	}
	filters, err := d.checkFilters(ctx, s, f, tables)
	findings = append(findings, filters)
	for _, t := range tables {
		findings = append(findings, t.finding())
	}
	for _, finding := range findings {
		if finding.Problem != "" && !finding.Warning {
			return stopFor(finding)
		}
	}
	return err
}

func stopFor(f source.Finding) error {
	mend := "run: " + strings.Join(f.Statements, " ")
	if note, ok := strings.CutPrefix(f.Statements[0], "-- "); ok {
		mend = note
	} else if len(f.Statements) > 1 {
		mend = "run " + f.Statements[0] + " and see tieout capture check for the rest"
	}
	return source.Stopped(f.Subject+": "+f.Problem, mend)
}
