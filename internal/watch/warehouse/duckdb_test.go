//go:build cgo && unix

package warehouse_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/watch/warehouse/warehousetest"
)

// The package duck is tested here too, so that only one test binary links DuckDB.

func open(t testing.TB, path string, o duck.Options) *duck.DB {
	t.Helper()
	db, err := duck.Open(t.Context(), &connect.Resolver{}, path, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestDuckDB(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) warehousetest.Target {
		t.Parallel()
		path := filepath.Join(t.TempDir(), "shop.duckdb")
		return warehousetest.Target{Kind: "duckdb", Address: path, DB: open(t, path, duck.Options{}).DB}
	})
}

func printed(t *testing.T, db *duck.DB, query string, asJSON bool) string {
	var out strings.Builder
	if err := db.Print(t.Context(), &out, query, asJSON); err != nil {
		return "error: " + err.Error()
	}
	return out.String()
}

func TestAQueryOnlyReads(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), strings.Repeat("far/", 30), "it's 100% #")
	path := filepath.Join(dir, "main.duckdb")
	writer := open(t, path, duck.Options{})
	if _, err := writer.Exec(`create sequence s; create table t as select 1 as id, 12.50 as "a,b", '' as empty, null::date as day, 'say "x"' as memo`); err != nil {
		t.Fatal(err)
	}
	if folder, err := os.Stat(path + ".owner"); err != nil || folder.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder is %v: %v", folder, err)
	}
	for _, through := range []string{"its owner", "nobody"} {
		reader := open(t, path, duck.Options{ReadOnly: true})
		for _, query := range []string{
			"delete from t", "select 1; delete from t", "select nextval('s')", "commit", "set memory_limit = '1TB'", "select * from missing", "",
			"copy t to " + duck.Literal(filepath.Join(dir, "out.csv")), "from read_text(" + duck.Literal(os.Args[0]) + ")",
		} {
			if got := printed(t, reader, query, false); !strings.HasPrefix(got, "error: ") {
				t.Errorf("through %s, %s gives %.200s", through, query, got)
			}
		}
		for _, c := range [][2]string{
			{printed(t, reader, "select * from t;", false), "id,\"a,b\",empty,day,memo\n1,12.50,\"\",,\"say \"\"x\"\"\"\n"},
			{printed(t, reader, "from t -- all", true), `{"id":1,"a,b":"12.50","empty":"","day":null,"memo":"say \"x\""}` + "\n"},
			{printed(t, reader, "select sum(\"a,b\") * 8 as s, 0::decimal(38,4) as z, -1.5::decimal(4,3) as n from t", false), "s,z,n\n100.00,0.0000,-1.500\n"},
			{printed(t, reader, "show tables", false), "name\nt\n"},
			{printed(t, reader, "select 1 as a, 2 as a, 'nan'::double as f", true), `{"a":1,"a_1":2,"f":"nan"}` + "\n"},
		} {
			if c[0] != c[1] {
				t.Errorf("through %s: %q, and not %q", through, c[0], c[1])
			}
		}
		if got := printed(t, reader, "select range from range(100000) order by 1 desc", false); !strings.HasPrefix(got, "range\n99999\n") || !strings.HasSuffix(got, "\n1\n0\n") || strings.Count(got, "\n") != 100_001 {
			t.Errorf("through %s, a long answer has %d lines", through, strings.Count(got, "\n"))
		}
		_, _ = reader.Close(), writer.Close()
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("beside the file there is %v", left)
	}
}

func TestAFileThatIsNoDatabaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	path, text := filepath.Join(t.TempDir(), "notes.duckdb"), bytes.Repeat([]byte("notes\n"), 1000)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := duck.Open(t.Context(), &connect.Resolver{}, path, duck.Options{})
	if now, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "check that it is a DuckDB file") || !bytes.Equal(now, text) {
		t.Errorf("it gave %v", err)
	}
}

// ownerOf finds the process that has a file's lock.
func ownerOf(t *testing.T, path string) int {
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &lock); err != nil || lock.Type == syscall.F_UNLCK || lock.Pid <= 0 {
		t.Fatalf("nobody owns the file: %v", err)
	}
	return int(lock.Pid)
}

func TestACrashOfDuckDBLosesNothing(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "shop.duckdb")
	target := warehousetest.Target{Kind: "duckdb", Address: path, DB: open(t, path, duck.Options{}).DB}
	w := warehousetest.NewWorld(t, target, warehousetest.Accounts)
	for n := range 3 {
		owner := w.Start()
		w.Round(true, warehousetest.Put(warehousetest.Accounts, strconv.Itoa(n), "1", ""))
		w.Settle(owner)
		w.Agrees()
		w.Round(true, warehousetest.Put(warehousetest.Accounts, "9", strconv.Itoa(n), ""))
		w.Must(syscall.Kill(ownerOf(t, path), syscall.SIGKILL))
		w.Stops(owner, "the process that owns the DuckDB file")
		w.DB = open(t, path, duck.Options{}).DB
	}
	if w.Restated != 1 {
		t.Errorf("rows were asked for %d times", w.Restated)
	}
}

func TestTheOwnerEndsWithItsParent(t *testing.T) {
	const variable = "TIEOUT_TEST_PARENT_OF"
	if path := os.Getenv(variable); path != "" {
		if _, err := open(t, path, duck.Options{}).Exec("create table kept as select 7 as n"); err == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return
	}
	t.Parallel()
	path := filepath.Join(t.TempDir(), "shop.duckdb")
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), variable+"="+path)
	if out, err := parent.CombinedOutput(); err == nil {
		t.Fatalf("the parent lived: %s", out)
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		err = syscall.FcntlFlock(f.Fd(), syscall.F_SETLKW, &syscall.Flock_t{Type: syscall.F_WRLCK})
		_ = f.Close()
	}
	if got := printed(t, open(t, path, duck.Options{ReadOnly: true}), "from kept", false); err != nil || got != "n\n7\n" {
		t.Errorf("it gave %q, %v", got, err)
	}
}
