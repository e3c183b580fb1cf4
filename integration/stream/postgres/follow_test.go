//go:build integration

package postgres_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

func TestOnlyWhatIsCommittedComesAndInCommitOrder(t *testing.T) {
	s, at := started(t, accounts, `CREATE TABLE others (id int)`)
	f, slow, before := s.follow(at), signIn(t, shared, s.name), time.Now()
	slow.run(`BEGIN; INSERT INTO accounts VALUES (1, 'first to start')`)
	s.admin.run(`BEGIN; INSERT INTO accounts VALUES (2, ''); SAVEPOINT a; INSERT INTO accounts VALUES (3); ROLLBACK TO a; INSERT INTO others VALUES (1); COMMIT`,
		`BEGIN; INSERT INTO accounts VALUES (4); ROLLBACK`,
		`BEGIN; INSERT INTO accounts VALUES (5); PREPARE TRANSACTION 'kept'`, `BEGIN; INSERT INTO accounts VALUES (6); PREPARE TRANSACTION 'dropped'`,
		`SELECT pg_logical_emit_message(true, 'tieout/pay/another', 'x'), pg_logical_emit_message(false, 'anything', 'x')`)
	slow.run(`COMMIT`)
	c := f.expect("accounts  > 2|", "accounts  > 1|first to start")
	if when := time.UnixMicro(c.txns[0].Committed); when.Before(before) || when.After(time.Now()) {
		t.Errorf("it was committed at %v", when)
	}
	s.admin.await(`SELECT xmin::text = $1 FROM accounts WHERE id = 2`, c.txns[0].ID)
	s.admin.run(`ROLLBACK PREPARED 'dropped'`, `COMMIT PREPARED 'kept'`, `TRUNCATE accounts, others`)
	f.expect("accounts  > 5|∅", "truncate accounts")
}

func TestRowsHaveTheColumnsThenInForce(t *testing.T) {
	s, at := started(t, accounts, `INSERT INTO accounts VALUES (1, 'a')`)
	s.admin.run(`UPDATE accounts SET note = 'b'`, `ANALYZE accounts`, `UPDATE accounts SET note = 'c'`,
		`CREATE DOMAIN flag AS bool; ALTER TABLE accounts ADD fee numeric(5,2) DEFAULT 3, ADD ok flag DEFAULT true; UPDATE accounts SET note = 'd'`,
		`ALTER TABLE accounts DROP note, DROP ok; DROP DOMAIN flag; DELETE FROM accounts`,
		`ALTER TABLE accounts RENAME TO ledgers; INSERT INTO ledgers VALUES (2)`)
	s.follow(at).expect("accounts 1|a > 1|b", "accounts 1|b > 1|c", "altered", "accounts 1|c|3.00|true > 1|d|3.00|true",
		"altered", "accounts 1|3.00 > ", "replaced accounts", "altered", "ledgers  > 2|3.00")
}

func TestWritesUnderAnotherNameAreNotLostInSilence(t *testing.T) {
	s, at := started(t, accounts)
	s.admin.run(`ALTER TABLE accounts RENAME TO other; INSERT INTO other VALUES (1); ALTER TABLE other RENAME TO accounts`)
	s.follow(at).expect("replaced accounts")
}

func TestTheSlotMovesOnlyByAckAndARestartResumes(t *testing.T) {
	s, start := started(t, accounts)
	f := s.follow(start)
	s.admin.run(`INSERT INTO accounts VALUES (1)`)
	first := f.expect("accounts  > 1|∅")
	s.admin.run(`INSERT INTO accounts VALUES (2)`)
	second := f.expect("accounts  > 2|∅")
	s.confirm(first.at)

	// The new owner takes the slot from one that is still there.
	s.open()
	s.tables()
	next := s.follow(first.at)
	if again := next.expect("accounts  > 2|∅"); !slices.Equal(again.txns, second.txns) {
		t.Errorf("the transaction was %v, and is now %v", second.txns, again.txns)
	}
	if _, stop := errors.AsType[*source.Stop](f.failure()); stop {
		t.Errorf("the old owner got %v", f.err)
	}
	next.stop()

	quiet := s.follow(second.at) // which is ahead of the slot
	s.admin.run(`CREATE TABLE others AS SELECT generate_series(1, 20000)`)
	behind, err := s.Retained(t.Context(), second.at)
	check(t, err)
	end := quiet.expect().at
	s.confirm(end)
	if left, err := s.Retained(t.Context(), end); err != nil || behind < 500_000 || left > behind/2 {
		t.Errorf("%d bytes were retained, and then %d: %v", behind, left, err)
	}
	stopped(t, s.follow(first.at).failure(), "beyond", "resync")

	check(t, s.Release(t.Context()))
	check(t, s.Release(t.Context()))
	s.admin.await(`NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1) AND NOT EXISTS (SELECT FROM pg_publication)`, s.slot())
	stopped(t, s.follow(end).failure(), "is gone", "resync")
	s.start()
	stopped(t, s.follow(end).failure(), "recreated", "resync")
	stopped(t, s.follow("0-1-5").failure(), "another kind of source")
}

func TestATransactionLargerThanMemoryStreamsThrough(t *testing.T) {
	const rows, width = 8000, 10_000
	s, at := started(t, accounts)
	s.admin.run(fmt.Sprintf(`INSERT INTO accounts SELECT i, repeat('x', %d) FROM generate_series(1, %d) i`, width, rows))
	seen, most := 0, uint64(0)
	s.follow(at, func(f *follower) {
		f.onRow = func(*source.Table, change.Row, change.Row) error {
			if seen++; seen%1000 == 1 {
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				most = max(most, memory.HeapAlloc)
			}
			return nil
		}
	}).expect()
	if seen != rows || most > rows*width/4 {
		t.Errorf("%d rows came, in %d bytes of memory", seen, most)
	}
}

func TestAPartialImageStops(t *testing.T) {
	s, at := started(t, accounts)
	s.admin.run(`INSERT INTO accounts VALUES (1, 'a')`, `ALTER TABLE accounts REPLICA IDENTITY DEFAULT`)
	stopped(t, s.Include(t.Context(), s.tables()), `ALTER TABLE "public"."accounts" REPLICA IDENTITY FULL;`)
	s.admin.run(`UPDATE accounts SET note = 'b'`, `ALTER TABLE accounts REPLICA IDENTITY FULL`)
	stopped(t, s.follow(at).failure(), "part of a row of public.accounts", "resync")
}

// relay passes connections on to a server until it is frozen.
func relay(t *testing.T, to *servers.Server, frozen chan struct{}) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(from, onward net.Conn) {
		defer func() { _ = onward.Close() }()
		for buf := make([]byte, 4096); ; {
			n, err := from.Read(buf)
			select {
			case <-frozen:
				<-t.Context().Done()
				return
			default:
			}
			if _, _ = onward.Write(buf[:n]); err != nil {
				return
			}
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to.Addr); err == nil {
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()
	return listener.Addr().String()
}

func TestASlowReceiverKeepsItsConnectionAndADeadOneIsNoticed(t *testing.T) {
	s, frozen := newSite(t, shared, ""), make(chan struct{})
	s.admin.run(accounts)
	at := s.start()
	s.spec.URL = strings.Replace(s.spec.URL, shared.Addr, relay(t, shared, frozen), 1) + "&wal_sender_timeout=3s"
	s.open()
	s.tables()
	f := s.follow(at, func(f *follower) {
		f.onRow = func(*source.Table, change.Row, change.Row) error { time.Sleep(4 * time.Second); return nil }
	})
	s.admin.run(`INSERT INTO accounts VALUES (1)`)
	f.expect()
	f.expect()
	close(frozen)
	if err := f.failure(); !strings.Contains(err.Error(), "silent") {
		t.Errorf("got %v", err)
	}
}

func TestAReceiversErrorComesBackAsItIs(t *testing.T) {
	s, at := started(t, accounts)
	s.admin.run(`INSERT INTO accounts VALUES (1)`)
	f := s.follow(at, func(f *follower) {
		f.onRow = func(*source.Table, change.Row, change.Row) error { return io.ErrShortWrite }
	})
	if err := f.failure(); err != io.ErrShortWrite { //nolint:errorlint // it must not be wrapped
		t.Errorf("got %v", err)
	}
}

func TestStartDoesNotTrustASlotThatIsStillBeingMade(t *testing.T) {
	s, _ := started(t, accounts)
	s.admin.run(`SELECT pg_drop_replication_slot('` + s.slot() + `')`)
	long, dead := signIn(t, s.server, s.name), signIn(t, s.server, s.name)
	long.run(`BEGIN`, `INSERT INTO accounts VALUES (1)`)
	making := make(chan struct{})
	go func() { // as the session of a process that was killed goes on doing
		defer close(making)
		_, _ = dead.Exec(t.Context(), `SELECT pg_create_logical_replication_slot($1, 'pgoutput')`, s.slot())
	}()
	s.admin.await(`EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)`, s.slot())

	var start source.Position
	meanwhile(t, func() (err error) {
		start, err = s.Start(t.Context())
		return err
	}, func() { long.run(`COMMIT`) })
	<-making
	s.tables()
	s.admin.run(`INSERT INTO accounts VALUES (2)`)
	s.follow(start).expect("accounts  > 2|∅")
}
