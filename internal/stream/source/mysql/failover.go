package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
)

// writable is a condition in SQL. It is asked outright, since an administrator's writes pass read_only.
const writable = "CAST(@@global.read_only AS CHAR) IN ('0', 'OFF')"

var errReadOnly = &fault.Error{Problem: "the server has become read-only", Mend: "if a replica has taken its place, list that under replicas"}

// state is where a server stands at one moment.
type state struct {
	id       int64
	writable bool
	// executed is its position, history what it can be asked to hold, and purged what MySQL's log no longer has.
	executed, history, purged string
}

func (s *server) state(ctx context.Context, f *facts) (st state, err error) {
	sets := "@@global.gtid_executed, @@global.gtid_executed, @@global.gtid_purged"
	if f.mariadb {
		sets = "@@global.gtid_binlog_pos, CONCAT(@@global.gtid_binlog_state, ',', @@global.gtid_slave_pos), ''"
	}
	err = s.pool.QueryRowContext(ctx, "SELECT @@global.server_id, "+writable+", "+sets).Scan(&st.id, &st.writable, &st.executed, &st.history, &st.purged)
	st.executed, st.purged = oneLine(st.executed), oneLine(st.purged)
	return st, err
}

func oneLine(set string) string { return strings.ReplaceAll(set, "\n", "") }

// probe looks at a server afresh.
func (s *server) probe(ctx context.Context) (*facts, state, error) {
	ctx, cancel := context.WithTimeout(ctx, s.silence)
	defer cancel()
	// An idle session may lead to a server that no longer has this address.
	s.pool.SetMaxIdleConns(0)
	s.pool.SetMaxIdleConns(idleSessions)
	f, err := s.learn(ctx)
	if err != nil {
		return nil, state{}, err
	}
	st, err := s.state(ctx, f)
	return f, st, err
}

// primary returns the first server that is writable and holds all that has been published.
func (d *shard) primary(ctx context.Context) (*server, error) {
	if s := d.current.Load(); s != nil {
		return s, nil
	}
	d.choosing.Lock()
	defer d.choosing.Unlock()
	if s := d.current.Load(); s != nil {
		return s, nil
	}
	var reasons []string
	var forked error
	for _, s := range d.servers {
		at := d.published.Load() // before the probe, or it might be ahead of it
		f, st, err := s.probe(ctx)
		if _, refused := errors.AsType[*fault.Error](err); refused || ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), s.explain("connecting", err))
		}
		switch {
		case err != nil:
			reasons = append(reasons, fmt.Sprintf("%v: %s", s, s.words(err)))
		case !st.writable:
			reasons = append(reasons, fmt.Sprintf("%v is read-only", s))
		default:
			if err := d.holds(s, f, st, at); err != nil {
				forked = err
				continue
			}
			d.current.Store(s)
			return s, nil
		}
	}
	if forked != nil {
		return nil, forked
	}
	return nil, &fault.Error{
		Place: d.Spec.Place, Problem: "there is no server to follow: " + strings.Join(reasons, "; "),
		Mend: "check the address, user and password; heartbeats are written, so give the primary's address, and list under replicas each server that may take its place",
	}
}

func (d *shard) holds(s *server, f *facts, st state, published *source.Position) error {
	if published == nil {
		return nil
	}
	at, err := parsePosition(*published)
	if err != nil {
		return d.stop(err.Error(), "")
	}
	if at.mariadb == f.mariadb && f.flavour.Holds(st.history, at.done) {
		return nil
	}
	return d.stop(
		fmt.Sprintf("%v is writable, but lacks transactions that have been published: it has %s, and capture has read %s", s, fault.Quote(st.executed), fault.Quote(at.done)),
		"if it was promoted too early, give it what it lacks and start again")
}

// stop is for a log that cannot be followed. The mend may be "", and resyncing is offered after it.
func (d *shard) stop(problem, mend string) error {
	return source.Stopped(problem, strings.TrimPrefix(mend+"; "+source.Resync(d.Spec.Name), "; "))
}

// onPrimary does some work there, and has the primary chosen again if the server seems gone or demoted.
func (d *shard) onPrimary(ctx context.Context, doing string, work func(*server, *facts) error) error {
	s, err := d.primary(ctx)
	if err != nil {
		return err
	}
	if err = work(s, s.facts.Load()); err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !isStop(err) && code(err) != gomysql.ER_LOCK_WAIT_TIMEOUT {
		d.current.CompareAndSwap(s, nil)
	}
	return s.explain(doing, err)
}
