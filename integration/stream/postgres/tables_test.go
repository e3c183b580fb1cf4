//go:build integration

package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/source"
)

func TestIncludeWaitsForWritersInFlightAndKeepsIDs(t *testing.T) {
	s := newSite(t, shared, "")
	s.admin.run(accounts, `CREATE TABLE pairs (a int, b int, c int, PRIMARY KEY (b, a) INCLUDE (c)); ALTER TABLE pairs REPLICA IDENTITY FULL`)
	s.open()
	tables := s.tables()
	at, err := s.Start(t.Context())
	check(t, err)
	early := signIn(t, shared, s.name)
	early.run(`BEGIN; INSERT INTO accounts VALUES (1)`)
	s.admin.run(`BEGIN; INSERT INTO accounts VALUES (2); PREPARE TRANSACTION 'early'`)
	meanwhile(t, func() error { return s.Include(t.Context(), tables) }, func() { early.run(`COMMIT`); s.admin.run(`COMMIT PREPARED 'early'`) })

	early.run(`BEGIN; INSERT INTO accounts VALUES (3)`)
	check(t, s.open().Include(t.Context(), tables)) // after a restart there is nothing to wait for
	if now := s.tables(); now[0].ID != tables[0].ID || now[0].ID == "" || !slices.Equal(now[1].Key, []string{"b", "a"}) {
		t.Errorf("the tables were %v, and are %v and %v", tables[0], now[0], now[1])
	}
	early.run(`COMMIT`)
	s.follow(at).expect("accounts  > 3|∅")
	s.admin.run(`DROP TABLE accounts`, accounts)
	if s.tables()[0].ID == tables[0].ID {
		t.Error("another table has the same ID")
	}
}

func TestOnlyWhatMayChangeOldValuesReplacesATable(t *testing.T) {
	s, at := started(t, accounts, `CREATE TYPE state AS ENUM ('new'); ALTER TABLE accounts ADD s state, ADD code varchar(5), ADD spare int`)
	id := s.tables()[0].ID
	for _, sql := range []string{`VACUUM FREEZE`, `VACUUM FULL`, `TRUNCATE accounts`, `ALTER TABLE accounts ALTER note SET NOT NULL`,
		`ALTER TABLE accounts ALTER code TYPE varchar(9)`, `ALTER TABLE accounts DROP spare`, `ALTER TABLE accounts ADD fee int DEFAULT 1`,
		`ALTER TYPE state ADD VALUE 'first' BEFORE 'new'`, `ALTER TYPE state ADD VALUE 'last'`, `ALTER TYPE state RENAME TO status`} {
		if s.admin.run(sql); s.tables()[0].ID != id {
			t.Fatalf("%s changed the ID", sql)
		}
	}
	s.follow(at).expect("altered", "truncate accounts")
	if s.admin.run(`ALTER TABLE accounts ALTER note TYPE text USING upper(note)`); s.tables()[0].ID == id {
		t.Error("new values for every row left the ID as it was")
	}
}

func TestAColumnThatIsDroppedAndAddedAgainReplacesATable(t *testing.T) {
	s, _ := started(t, accounts)
	s.admin.run(`ALTER TABLE accounts ADD fee int DEFAULT 1`)
	was := s.tables()[0]
	if s.admin.run(`ALTER TABLE accounts DROP fee, ADD fee int DEFAULT 2`); s.tables()[0].ID == was.ID {
		t.Error("new values for every row left the ID as it was")
	}
}

func TestASwapOfNamesInStepsReplacesATable(t *testing.T) {
	s, _ := started(t, accounts, `ALTER TABLE accounts ADD memo text`)
	s.admin.run(`ALTER TABLE accounts RENAME note TO spare`)
	before := s.tables()
	s.admin.run(`ALTER TABLE accounts RENAME memo TO note`)
	if s.open(); s.tables()[0].ID == before[0].ID {
		t.Error("another column under an old name left the ID as it was")
	}
}

func TestARewriteIsSeenWithoutARoster(t *testing.T) {
	s, _ := started(t, accounts, `CREATE TYPE state AS ENUM ('new'); ALTER TABLE accounts ADD s state`)
	id := func() string {
		s.admin.run("COMMENT ON PUBLICATION " + s.slot() + " IS NULL") // as for a user who does not own it
		s.open()
		return s.tables()[0].ID
	}
	for sql, replaced := range map[string]bool{
		`VACUUM FULL accounts`: false, `ALTER TYPE state RENAME VALUE 'new' TO 'open'`: true, `ALTER TABLE accounts ALTER id TYPE bigint USING id + 1`: true,
	} {
		was := id()
		if s.admin.run(sql); (id() != was) != replaced {
			t.Errorf("%s: a new ID should be %v", sql, replaced)
		}
	}
}

func TestAThousandTables(t *testing.T) {
	var made strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&made, "CREATE TABLE t%03d (id int, n int); ALTER TABLE t%03[1]d REPLICA IDENTITY FULL;", i)
	}
	s, at := started(t, made.String())
	s.admin.run(`INSERT INTO t000 VALUES (1); INSERT INTO t999 VALUES (2)`)
	s.follow(at).expect("t000  > 1|∅", "t999  > 2|∅")
	if n := len(s.tables()); n != 1000 {
		t.Errorf("there are %d tables", n)
	}
}

func TestAPublicationThatIsChangedDoesNotPassInSilence(t *testing.T) {
	s, at := started(t, accounts)
	alter, id := "ALTER PUBLICATION "+s.slot(), s.tables()[0].ID
	replaced := func() {
		t.Helper()
		s.open()
		was := id
		if id = s.tables()[0].ID; id == was || s.tables()[0].ID != id {
			t.Fatalf("the ID went from %s to %s, and then to %s", was, id, s.tables()[0].ID)
		}
	}
	refused := func(words ...string) {
		t.Helper()
		_, err := s.open().Tables(t.Context())
		stopped(t, err, words...)
		_, mend, _ := strings.Cut(err.Error(), "run: ")
		s.admin.run(mend)
		replaced()
	}
	s.admin.run(alter+" DROP TABLE accounts", alter+" ADD TABLE accounts")
	replaced()
	s.admin.run(alter + " DROP TABLE accounts")
	refused("taken out")
	if version >= 15 {
		s.admin.run(alter + " SET TABLE accounts WHERE (id > 5)")
		refused("only some rows or columns")
		s.admin.run(alter + " SET TABLE accounts (id)")
		refused("only some rows or columns")
	}

	f := s.follow(at)
	f.expect()
	s.admin.run(alter+" SET (publish = 'insert')", alter+" SET (publish = 'insert, update, delete, truncate')")
	_, err := s.Tables(t.Context())
	stopped(t, err, "altered", "resync")
	f.stop()
	stopped(t, s.follow(at).failure(), "altered", "resync")

	check(t, s.Release(t.Context()))
	f = s.follow(s.start())
	f.expect()
	s.admin.run("DROP PUBLICATION "+s.slot(), `INSERT INTO accounts VALUES (1)`)
	stopped(t, f.failure(), "publication", "resync")
}

func partition(name string, from int) string {
	return fmt.Sprintf(`CREATE TABLE %s PARTITION OF trades FOR VALUES FROM (%d) TO (%d); ALTER TABLE %[1]s REPLICA IDENTITY FULL;`, name, from, from+10)
}

func TestAPartitionedTableIsItsRoot(t *testing.T) {
	s, at := started(t, `CREATE TABLE trades (id int PRIMARY KEY, note text) PARTITION BY RANGE (id); ALTER TABLE trades REPLICA IDENTITY FULL`, partition("p0", 0),
		`CREATE TABLE p1 (note text, id int NOT NULL); ALTER TABLE p1 REPLICA IDENTITY FULL; ALTER TABLE trades ATTACH PARTITION p1 FOR VALUES FROM (10) TO (20)`)
	f := s.follow(at)
	s.admin.run(`INSERT INTO trades VALUES (1, 'a'), (2, 'b')`, `UPDATE trades SET id = 11 WHERE id = 1`)
	f.expect("trades  > 1|a", "trades  > 2|b", "trades 1|a > ", "trades  > 11|a")
	if rows := s.read(source.Range{Name: public("trades"), Key: []string{"id"}, Rows: 9}).Rows; len(s.tables()) != 1 || len(rows) != 2 || show(rows[1]) != "11|a" {
		t.Errorf("there are %d tables, and the rows %q", len(s.tables()), rows)
	}

	loose := func(name, rows string, from int) string {
		return fmt.Sprintf(`CREATE TABLE %s (LIKE trades); ALTER TABLE %[1]s REPLICA IDENTITY FULL; INSERT INTO %[1]s SELECT %[3]d WHERE %[2]s;
			ALTER TABLE trades ATTACH PARTITION %[1]s FOR VALUES FROM (%[3]d) TO (%[3]d + 10)`, name, rows, from)
	}
	for _, c := range []struct {
		sql      string
		replaced bool
	}{
		{partition("p2", 20) + `INSERT INTO trades VALUES (20)`, false},
		{loose("p3", "false", 30), false},
		{`ANALYZE trades; ALTER TABLE trades ADD n int`, false},
		{loose("p4", "true", 40), true},
		{`TRUNCATE p0`, true},
		{`DROP TABLE p2`, true},
		{`ALTER TABLE trades DETACH PARTITION p4; DELETE FROM p4; ALTER TABLE trades ATTACH PARTITION p4 FOR VALUES FROM (40) TO (50)`, true},
		{`ALTER TABLE trades DETACH PARTITION p1; ALTER TABLE p1 RENAME TO other1`, true},
		{partition("p5", 50) + `INSERT INTO trades VALUES (50); DROP TABLE p5`, true},
	} {
		was := s.tables()[0].ID
		s.admin.run(c.sql)
		f.catchUp()
		now := s.tables()[0].ID
		elsewhere, err := (&site{T: t, spec: s.spec}).open().Tables(t.Context())
		check(t, err)
		if (now != was) != c.replaced || elsewhere[0].ID != now {
			t.Errorf("%s: the ID went from %s to %s, and in another process is %s", c.sql, was, now, elsewhere[0].ID)
		}
	}
	s.admin.run(`TRUNCATE trades`)
	f.expect("truncate trades")

	s.admin.run(`CREATE TABLE p6 PARTITION OF trades FOR VALUES FROM (60) TO (70); INSERT INTO trades VALUES (60, 'x')`)
	f.expect("trades  > 60|x|∅")
	if warning := s.tables()[0].Warning; !strings.Contains(warning, `"p6" REPLICA IDENTITY FULL`) {
		t.Errorf("the warning is %q", warning)
	}
	s.admin.run(`DELETE FROM trades`)
	stopped(t, f.failure(), "part of a row of public.p6")
}

func TestAPartitionOfATableThatIsNotWantedIsATable(t *testing.T) {
	s, at := started(t, `CREATE TABLE others (id int) PARTITION BY LIST (id); CREATE TABLE ones PARTITION OF others FOR VALUES IN (1);
		CREATE TABLE other2 PARTITION OF others DEFAULT; ALTER TABLE ones REPLICA IDENTITY FULL`)
	s.admin.run(`INSERT INTO others VALUES (1), (2)`)
	s.follow(at).expect("ones  > 1")
	s.admin.run("ALTER PUBLICATION " + s.slot() + " ADD TABLE others")
	_, err := s.Tables(t.Context())
	stopped(t, err, "under the name of public.others")
}

func TestSomebodyElsesPublicationIsUsedAndLeft(t *testing.T) {
	s := newSite(t, shared, "")
	s.spec.Publication = "Everything's"
	s.admin.run(accounts, `CREATE TABLE others (id int)`, `CREATE PUBLICATION "Everything's" FOR ALL TABLES`)
	_, err := s.open().Start(t.Context())
	stopped(t, err, "leave changes out")
	_, mend, _ := strings.Cut(err.Error(), "run: ")
	s.admin.run(mend)
	f := s.follow(s.start())
	s.admin.run(`INSERT INTO others VALUES (1); INSERT INTO accounts VALUES (1)`)
	f.expect("accounts  > 1|∅")
	check(t, s.Release(t.Context()))
	s.admin.await(`EXISTS (SELECT FROM pg_publication)`)
}

func TestADeferrableKeyIsRefused(t *testing.T) {
	s, _ := started(t, `CREATE TABLE plain (id int PRIMARY KEY); ALTER TABLE plain REPLICA IDENTITY FULL`)
	s.admin.run(`CREATE TABLE seats (id int PRIMARY KEY DEFERRABLE); ALTER TABLE seats REPLICA IDENTITY FULL`)
	stopped(t, s.Include(t.Context(), s.tables()), "public.seats is deferrable", "key:")
	s.admin.run(`ALTER TABLE seats DROP CONSTRAINT seats_pkey, ADD PRIMARY KEY (id)`)
	if err := s.Include(t.Context(), s.tables()); err != nil {
		t.Error(err)
	}
}
