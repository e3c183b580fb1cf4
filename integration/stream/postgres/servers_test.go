//go:build integration

package postgres_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// mend runs the statements of what Check finds, where each says it should be run, and returns the subjects.
func (s *site) mend(standby *session) (subjects []string) {
	s.Helper()
	findings, err := s.open().Check(s.Context())
	check(s, err)
	for _, f := range findings {
		if f.Problem != "" {
			subjects = append(subjects, strings.Fields(f.Subject)[0])
		}
		on := s.admin
		if strings.HasPrefix(f.Subject, "standby") {
			on = standby
		}
		on.run(f.Statements...)
	}
	return slices.Compact(subjects)
}

func (s *site) restart(end func()) {
	s.Helper()
	end()
	check(s, s.server.Resume())
	s.admin = signIn(s.T, s.server, s.name)
}

func TestWhatCheckSaysMendsTheServer(t *testing.T) {
	s := newSite(t, servers.For(t, servers.PostgresWith("max_replication_slots = 0", "max_wal_senders = 0", "track_activities = off")), "")
	s.admin.run(`CREATE ROLE "Reader" LOGIN PASSWORD 'secret-word'; CREATE SCHEMA pay;
		CREATE UNLOGGED TABLE pay.fees (id int PRIMARY KEY); INSERT INTO pay.fees VALUES (1); ALTER TABLE pay.fees ENABLE ROW LEVEL SECURITY;
		CREATE TABLE pay.trades (id int PRIMARY KEY) PARTITION BY HASH (id); CREATE TABLE pay.p PARTITION OF pay.trades FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		DO $$ BEGIN EXECUTE (SELECT 'REVOKE EXECUTE ON FUNCTION ' || string_agg(oid::regprocedure::text, ', ') || ' FROM PUBLIC' FROM pg_proc WHERE proname = 'pg_logical_emit_message'); END $$`)
	s.spec.URL = "postgres://Reader:secret-word@" + s.server.Addr + "/" + s.name
	_, err := s.open().Start(t.Context())
	stopped(t, err, "tieout capture check")

	want := []string{"wal_level", "max_replication_slots", "max_wal_senders", "track_activities", "replication", "heartbeats", "pg_read_all_stats", "publication", "table"}
	if found := s.mend(nil); !slices.Equal(found, want) {
		t.Errorf("Check found %v", found)
	}
	s.restart(s.server.Halt)
	if found := s.mend(nil); found != nil {
		t.Errorf("Check still finds %v", found)
	}
	f, fees := s.follow(s.start()), source.Range{Name: source.Name{Space: "pay", Table: "fees"}, Key: []string{"id"}, Rows: 9}
	s.admin.run(`UPDATE pay.fees SET id = 2; INSERT INTO pay.trades VALUES (3); DELETE FROM pay.trades`)
	at := f.expect("fees 1 > 2", "trades  > 3", "trades 3 > ").at
	if len(s.read(fees).Rows) != 1 || len(s.read(source.Range{Name: source.Name{Space: "pay", Table: "trades"}, Key: fees.Key}).Rows) != 0 {
		t.Error("the snapshots are not the tables")
	}
	s.open()
	s.follow(at).expect() // this user can take the slot from itself

	s.admin.run(`ALTER ROLE "Reader" NOBYPASSRLS`)
	_, err = s.open().Read(t.Context(), fees)
	stopped(t, err, "row-level security", "BYPASSRLS")
}

func TestRestartsCrashesAndAPurgedLog(t *testing.T) {
	s := newSite(t, servers.For(t, logical), "")
	s.admin.run(accounts)
	f := s.follow(s.start())
	s.admin.run(`INSERT INTO accounts VALUES (1)`)
	at := f.expect("accounts  > 1|∅").at
	for _, end := range []func(){s.server.Kill, s.server.Halt} {
		s.confirm(at)
		s.admin.run(`INSERT INTO accounts VALUES (2); DELETE FROM accounts WHERE id = 2`)
		f.catchUp()
		began := time.Now()
		if s.restart(end); time.Since(began) > 45*time.Second {
			t.Error("changes that were not acknowledged kept the server from shutting down")
		}
		if _, stop := errors.AsType[*source.Stop](f.failure()); stop {
			t.Errorf("a restart gave %v", f.err)
		}
		s.open()
		s.tables()
		f = s.follow(at)
		at = f.expect("accounts  > 2|∅", "accounts 2|∅ > ").at
	}
	f.stop()

	elsewhere, _ := started(t)
	stopped(t, elsewhere.follow(at).failure(), "another cluster", "resync")

	s.admin.run(`ALTER SYSTEM SET max_slot_wal_keep_size = 0`, `SELECT pg_reload_conf()`)
	for range 4 {
		s.admin.run(`UPDATE accounts SET note = ''`, `SELECT pg_switch_wal()`, `CHECKPOINT`)
	}
	stopped(t, s.follow(at).failure(), "invalidated", "resync")
	s.admin.run(`ALTER SYSTEM RESET max_slot_wal_keep_size`, `SELECT pg_reload_conf()`)
	s.follow(s.start()).expect()
}

func TestFailover(t *testing.T) {
	s := newSite(t, servers.For(t, logical), "")
	s.admin.run(accounts)
	primary, standby := s.server, servers.For(t, servers.PostgresStandby(s.server, "standby"))
	s.spec.Replicas = []spec.Address{{URL: servers.PostgresURL(standby, s.name)}}
	replica := signIn(t, standby, s.name)
	s.admin.await(`SELECT active FROM pg_replication_slots WHERE slot_name = 'standby'`)
	if found := s.mend(replica); version >= 17 && !slices.Equal(found, []string{"synchronized_standby_slots", "standby"}) {
		t.Errorf("Check found %v", found)
	}
	f := s.follow(s.start())
	at := f.expect().at
	for deadline, synced := time.Now().Add(patience), version < 17; !synced; time.Sleep(100 * time.Millisecond) {
		// The copy is kept only once the slot has moved past what the standby no longer has.
		s.admin.run(`SELECT pg_log_standby_snapshot()`)
		at = f.expect().at
		s.confirm(at)
		check(t, replica.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_replication_slots WHERE synced AND NOT temporary)`).Scan(&synced))
		if time.Now().After(deadline) {
			t.Fatal("the slot was never copied")
		}
	}
	id := s.tables()[0].ID
	s.admin.run(`INSERT INTO accounts VALUES (1)`)
	first := f.expect("accounts  > 1|∅")
	replica.await(`pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, lsnOf(first.at))
	replica.run(`SELECT pg_promote()`, `INSERT INTO accounts VALUES (2)`)

	// The old primary runs on, and is captured past the fork.
	if version >= 17 {
		s.admin.run(`ALTER SYSTEM RESET synchronized_standby_slots`, `SELECT pg_reload_conf()`)
	}
	s.admin.run(`INSERT INTO accounts VALUES (99)`)
	forked, old := f.expect("accounts  > 99|∅").at, s.Database
	s.open()
	stopped(t, s.follow(forked).failure(), "left timeline 1", "resync")
	if version < 17 {
		stopped(t, s.follow(at).failure(), "is gone", "resync")
		return
	}
	if now := s.tables()[0].ID; now != id {
		t.Errorf("the ID went from %s to %s", id, now)
	}
	again := s.follow(at).expect("accounts  > 1|∅", "accounts  > 2|∅")
	if again.txns[0] != first.txns[0] {
		t.Errorf("the transaction was %v, and is now %v", first.txns[0], again.txns[0])
	}
	stopped(t, old.Follow(t.Context(), again.at, &follower{}), "old primary")

	primary.Kill()
	s.open()
	s.admin = replica
	s.confirm(s.follow(again.at).expect().at)
}
