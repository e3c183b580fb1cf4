//go:build integration

package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/source"
)

// problems returns the subjects that Check objects to, and the statements that it gives.
func (r *rig) problems() (subjects, statements []string) {
	r.open()
	findings, err := r.db.Check(r.Context())
	r.must(err)
	for _, f := range findings {
		if f.Problem != "" {
			subjects = append(subjects, f.Subject)
			statements = append(statements, slices.DeleteFunc(f.Statements, func(s string) bool { return strings.HasPrefix(s, "--") })...)
		}
	}
	return subjects, statements
}

func TestChecksStatementsMendWhatItFinds(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE t" + pair + "; REVOKE ALL PRIVILEGES, GRANT OPTION FROM " + account + "; GRANT SELECT (id) ON t TO " + account)
		r.exec("SET GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = NOBLOB, GLOBAL binlog_row_metadata = MINIMAL, GLOBAL binlog_expire_logs_seconds = 3600, GLOBAL sync_binlog = 0;" + r.either(
			`SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = OFF_PERMISSIVE; SET GLOBAL gtid_mode = OFF; SET GLOBAL enforce_gtid_consistency = OFF;
			SET GLOBAL binlog_order_commits = OFF; SET GLOBAL binlog_row_value_options = PARTIAL_JSON`, "SET GLOBAL gtid_strict_mode = OFF"))
		subjects, statements := r.problems()
		want := "binlog_format binlog_row_image binlog_row_metadata " + r.either("binlog_row_value_options enforce_gtid_consistency gtid_mode binlog_order_commits", "gtid_strict_mode") +
			" sync_binlog binlog_expire_logs_seconds grant REPLICATION SLAVE grant REPLICATION CLIENT grant SELECT markers tieout.markers table shop.t"
		if got := strings.Join(subjects, " "); got != want {
			r.Errorf("found %s\n want %s", got, want)
		}
		_, err := r.db.Start(r.Context())
		for _, statement := range statements {
			r.exec(statement)
		}
		r.isStop(err, "SET", "binlog_format = ROW")
		if subjects, _ = r.problems(); subjects != nil {
			r.Errorf("still found %v", subjects)
		}
		r.start()
		r.exec("SET GLOBAL sync_binlog = 0; INSERT INTO t VALUES (1, 1)")
		r.expect("t >1,1")
		r.must(r.db.Release(r.Context()))
		if left := r.value(r.admin, "SELECT COUNT(*) FROM tieout.markers"); left != "0" {
			r.Errorf("%s markers are left", left)
		}

		r.exec("REVOKE REPLICATION SLAVE ON *.* FROM " + account)
		r.isStop(r.db.Follow(r.Context(), r.at, &heard{}), "tieout capture check")
		r.exec("DROP DATABASE tieout")
		_, err = r.db.Start(r.Context())
		r.isStop(err, "CREATE TABLE IF NOT EXISTS `tieout`.`markers`")
	})
}

func TestTablesAreAsTheyAreNow(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE parent" + pair + `; CREATE VIEW seen AS SELECT 1;
			CREATE TABLE child (b INT, a INT, PRIMARY KEY (a, b), FOREIGN KEY (a) REFERENCES parent (id) ON DELETE CASCADE);
			CREATE TABLE Child (a INT, CONSTRAINT plain FOREIGN KEY (a) REFERENCES parent (id))`)
		r.start()
		ctx, cancel := context.WithCancel(r.Context())
		ended := make(chan error)
		go func() { ended <- r.db.Follow(ctx, r.at, &heard{}) }()
		defer func() {
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				r.Errorf("following ended with %v", err)
			}
		}()
		list := func() (text string, tables []*source.Table) {
			tables, err := r.db.Tables(ctx)
			r.must(err)
			for _, t := range tables {
				text += t.Table + "(" + strings.Join(t.Key, ",") + ")" + t.Columns[0].Name + " "
			}
			return text, tables
		}
		text, tables := list()
		if text != "Child()a child(a,b)b parent(id)id " || tables[0].Warning != "" || !strings.Contains(tables[1].Warning, "ON DELETE CASCADE") {
			r.Errorf("listed %s with %+v", text, tables[1])
		}
		r.must(r.db.Include(ctx, tables))
		r.exec("ALTER TABLE parent ADD first INT FIRST; DROP TABLE Child")
		if text, _ = list(); text != "child(a,b)b parent(id)first " {
			r.Errorf("listed %s", text)
		}
		if r.mariadb {
			r.exec("ALTER TABLE parent ADD SYSTEM VERSIONING")
			_, tables = list()
			r.isStop(r.db.Include(ctx, tables), "shop.parent", "system-versioned")
		}
	})
}
