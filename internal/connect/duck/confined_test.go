//go:build cgo

package duck_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *duck.DB {
	t.Helper()
	db, err := duck.Open(t.Context(), new(connect.Resolver), path, duck.Options{Confined: true})
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func run(t *testing.T, db *duck.DB, statement string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement)
	must(t, err)
}

func expect(t *testing.T, db *duck.DB, query, want string) {
	t.Helper()
	var got string
	if must(t, db.QueryRowContext(t.Context(), query).Scan(&got)); got != want {
		t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

func TestConfinedSQLReachesNoOtherFile(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "pay.csv"), []byte("name,pay\nann,1\n"), 0o666))
	other := open(t, filepath.Join(dir, "other.duckdb"))
	run(t, other, "create table t as select 1 as n")
	must(t, other.Close())

	db := open(t, filepath.Join(dir, "own.duckdb"))
	run(t, db, "create table t as select 1 as n")
	for _, statement := range []string{
		"select * from read_csv('DIR/pay.csv')", "select * from 'DIR/pay.csv'", "select * from read_text('DIR/pay.csv')",
		"select * from read_blob('DIR/other.duckdb')", "select * from glob('DIR/*')", "select * from read_text('../pay.csv')",
		"select * from read_text('DIR/own.duckdb.owner/scratch/../../pay.csv')",
		"copy t to 'DIR/out.csv'", "copy t from 'DIR/pay.csv'", "export database 'DIR/out'",
		"attach 'DIR/other.duckdb' as other", "attach 'DIR/out.duckdb' as other", "load 'DIR/pay.csv'",
		"set enable_external_access = true", "set lock_configuration = false", "set allowed_directories = ['DIR']", "set temp_directory = 'DIR/out'",
	} {
		_, err := db.ExecContext(t.Context(), strings.ReplaceAll(statement, "DIR", dir))
		if refusal, ok := errors.AsType[*duck.Error](err); !ok || refusal.Class != "Permission" && !strings.Contains(refusal.Message, "locked") {
			t.Errorf("%s: %v", statement, err)
		}
	}
	expect(t, db, `select count(*) from duckdb_settings() where value = 'false' and name in ('autoinstall_known_extensions',
		'autoload_known_extensions', 'allow_community_extensions', 'allow_unsigned_extensions', 'allow_persistent_secrets')`, "5")
	if made, _ := filepath.Glob(filepath.Join(dir, "out*")); made != nil {
		t.Errorf("it wrote %v", made)
	}
}

func TestOwnerLastsUntilItsLastUserCloses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.duckdb")
	first, second := open(t, path), open(t, path)
	tx, err := second.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = tx.Exec("create table t as select 7 as n")
	must(t, errors.Join(err, first.Close(), tx.Commit()))
	expect(t, second, "select n from t", "7")
	must(t, second.Close())
	if left, _ := filepath.Glob(path + ".*"); left != nil {
		t.Errorf("the last Close left %v", left)
	}
}

func TestUsersComeAndGoAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.duckdb")
	var users sync.WaitGroup
	for user := range 3 {
		users.Go(func() {
			for turn := range 2 {
				db, err := duck.Open(t.Context(), new(connect.Resolver), path, duck.Options{Confined: true})
				if err == nil {
					_, err = db.ExecContext(t.Context(), fmt.Sprintf("create table t%d_%d (n int)", user, turn))
					err = errors.Join(err, db.Close())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	users.Wait()
	expect(t, open(t, path), "select count(*) from duckdb_tables()", "6")
}

func TestOwnerOutlivesTheProcessThatStartedIt(t *testing.T) {
	const variable = "TIEOUT_TEST_STARTER"
	if path := os.Getenv(variable); path != "" {
		open(t, path)
		fmt.Println("open")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	path := filepath.Join(t.TempDir(), "w.duckdb")
	starter := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	starter.Env = append(os.Environ(), variable+"="+path)
	_, err := starter.StdinPipe()
	must(t, err)
	out, err := starter.StdoutPipe()
	must(t, errors.Join(err, starter.Start()))
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "open\n" {
		t.Fatalf("the starter said %q", line)
	}
	db := open(t, path)
	run(t, db, "create table memory.main.t as select 7 as n") // no other owner would have it
	must(t, starter.Process.Kill())
	_ = starter.Wait()
	expect(t, db, "select n from memory.main.t", "7")
	run(t, db, "create table t (n int)")
	must(t, db.Close())
	expect(t, open(t, path), "select count(*) from t", "0")
}
