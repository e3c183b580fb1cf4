//go:build integration

package mysql

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

func TestRestartAndFailover(t *testing.T) {
	for _, f := range flavours {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			first, second := servers.For(t, f.spec), servers.For(t, f.spec)
			r := newRig(t, f, first)
			r.replicas = []*servers.Server{second}
			r.exec("CREATE TABLE t" + pair)
			r.start()

			// A prepared transaction outlives its server, and then its server's place as the primary.
			r.prepare("'a'", "INSERT INTO t VALUES (1, 1)")
			r.prepare("'b'", "INSERT INTO t VALUES (2, 2)")
			r.exec("INSERT INTO t VALUES (3, 3)")
			r.expect("t >3,3")
			r.must(first.Restart())
			r.must(servers.Replicate(second, first))
			r.admin = r.session(first)
			r.exec("USE shop; XA COMMIT 'a'; INSERT INTO t VALUES (4, 4)")
			replayed := r.at
			before := r.expect("t >1,1", "t >4,4")

			// A follower leaves a server that is demoted.
			ended, flowing := make(chan error), make(chan struct{})
			go func() {
				ended <- r.db.Follow(t.Context(), r.at, &heard{until: "never", onRow: func(*source.Table, change.Row, change.Row) { close(flowing) }})
			}()
			r.exec("INSERT INTO t VALUES (5, 5)")
			<-flowing
			r.exec("SET GLOBAL read_only = ON")
			if err := <-ended; !strings.Contains(err.Error(), "read-only") {
				t.Fatalf("following a demoted server gave %v", err)
			}
			err := r.db.Mark(t.Context(), "")
			if _, stopped := errors.AsType[*source.Stop](err); err == nil || stopped || !strings.Contains(err.Error(), second.Addr+" is read-only") {
				t.Fatalf("with no primary, marking gave %v", err)
			}

			old, position := r.admin, r.value(r.admin, r.either("SELECT @@gtid_executed", "SELECT @@gtid_binlog_pos"))
			r.admin = r.session(second)
			if r.value(r.admin, r.either("SELECT WAIT_FOR_EXECUTED_GTID_SET('", "SELECT MASTER_GTID_WAIT('")+position+"', 60)") != "0" {
				t.Fatal("the replica did not catch up")
			}
			r.exec("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF; USE shop; XA COMMIT 'b'; INSERT INTO t VALUES (6, 6)")
			r.at = replayed
			after := r.expect("t >1,1", "t >4,4", "t >5,5", "t >2,2", "t >6,6")
			if !slices.EqualFunc(before.txns, after.txns[:len(before.txns)], func(a, b source.Txn) bool { return a.ID == b.ID && (r.mariadb || a.Committed == b.Committed) }) {
				t.Errorf("the primary had %v, and the replica %v", before.txns, after.txns)
			}
			if bytes, err := r.db.Retained(t.Context(), replayed); err != nil || bytes == 0 {
				t.Errorf("retained %d, %v", bytes, err)
			}

			// The old primary comes back writable, and counts on past our position with transactions of its own.
			r.execOn(old, "XA ROLLBACK 'b'; SET GLOBAL read_only = OFF;"+strings.Repeat("UPDATE t SET v = v + 1;", 20))
			r.exec("INSERT INTO t VALUES (7, 7)")
			r.expect("t >7,7")
			second.Stop()
			r.isStop(r.db.Follow(t.Context(), r.at, &heard{}), first.Addr, "lacks transactions", "resync")
		})
	}
}

// valve passes bytes on until it is shut, and then loses them, as a cut cable does.
type valve struct {
	to   io.Writer
	shut *atomic.Bool
}

func (v valve) Write(p []byte) (int, error) {
	if v.shut.Load() {
		return len(p), nil
	}
	return v.to.Write(p)
}

func TestASilentConnectionIsGivenUp(t *testing.T) {
	onBoth(t, func(r *rig) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		r.must(err)
		defer func() { _ = listener.Close() }()
		var shut atomic.Bool
		go func(address string) {
			for {
				near, err := listener.Accept()
				if err != nil {
					return
				}
				if far, err := net.Dial("tcp", address); err == nil {
					go func() { _, _ = io.Copy(valve{near, &shut}, far) }()
					go func() { _, _ = io.Copy(far, near); _, _ = near.Close(), far.Close() }()
				}
			}
		}(r.server.Addr)
		r.server = &servers.Server{Addr: listener.Addr().String()}
		r.exec("CREATE TABLE t" + pair)
		r.start()
		r.exec("INSERT INTO t VALUES (1, 1)")
		err = r.db.Follow(r.Context(), r.at, &heard{onRow: func(*source.Table, change.Row, change.Row) { shut.Store(true) }})
		if _, stopped := errors.AsType[*source.Stop](err); stopped || !strings.Contains(err.Error(), "timeout") {
			r.Fatalf("got %v", err)
		}
		shut.Store(false)
		r.expect("t >1,1")
	})
}
