package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tieout/tieout/internal/connect"
	driver "github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// The versions that brought something.
const (
	oldestVersion    = 14 // markers through pgoutput
	filtersVersion   = 15 // row filters, column lists and whole schemas in a publication
	failoverVersion  = 17
	generatedVersion = 18 // generated columns in the log
)

// settings are those that change how a value is spelled or a statement behaves. They
// override whatever the server, the database, the role or the URL has.
var settings = map[string]string{
	"datestyle": "ISO, YMD", "intervalstyle": "postgres", "timezone": "UTC", "extra_float_digits": "3",
	"bytea_output": "hex", "lc_monetary": "C", "search_path": "pg_catalog", "quote_all_identifiers": "off",
	"standard_conforming_strings": "on", "array_nulls": "on", "client_min_messages": "warning", "jit": "off",
	"statement_timeout": "0", "lock_timeout": "0", "idle_session_timeout": "0", "idle_in_transaction_session_timeout": "0",
	"default_transaction_isolation": "read committed", "default_transaction_read_only": "off",
	// A policy then fails a read, where it would have hidden rows.
	"row_security": "off",
	// A marker is flushed, so that it can be decoded at once, and waits for no standby.
	"synchronous_commit": "local",
}

// server is one of a source's addresses, as it was found.
type server struct {
	address    spec.Address
	connection *connect.Connection
	config     *pgx.ConnConfig

	version    int
	standby    bool
	timeline   string // in hexadecimal, of a fixed width
	moneyScale int    // the places that money has in the database's own locale
	user       string
	// patience is the longest that the server may be silent: a minute, or the URL's wal_sender_timeout.
	patience time.Duration
	// syncsSlots says that, as a standby, it keeps a copy of the primary's failover slots.
	syncsSlots bool
}

func probe(ctx context.Context, r *connect.Resolver, a spec.Address) (_ *server, err error) {
	s := &server{address: a, patience: time.Minute}
	if s.connection, err = a.Resolve(r); err != nil {
		return nil, err
	}
	if s.config, err = driver.PostgresConfig(r, s.connection); err != nil {
		return nil, s.explain("connect", err)
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, s.config)
	const wrongPassword = "28P01"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == wrongPassword {
		err = refusal // the rest tells of an attempt with TLS, which is not the cause
	}
	if err != nil {
		return nil, s.explain("connect", &fault.Error{
			Problem: strings.Join(strings.Fields(err.Error()), " "),
			Mend:    "check the address, the user and password of its connection, and that the server is up",
		})
	}
	defer func() { _ = conn.Close(ctx) }()
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(),
		CASE WHEN pg_is_in_recovery() THEN '' ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
		scale(1::money::numeric), current_user::text,
		coalesce((SELECT setting::int * interval '1ms' FROM pg_settings WHERE name = 'wal_sender_timeout' AND source = 'client' AND setting::int >= 1000), '1min'),
		coalesce(current_setting('sync_replication_slots', true), '') = 'on' AND current_setting('hot_standby_feedback') = 'on'`,
	).Scan(&s.version, &s.standby, &s.timeline, &s.moneyScale, &s.user, &s.patience, &s.syncsSlots)
	if err != nil {
		return nil, s.explain("connect", err)
	}
	if s.version < oldestVersion {
		return nil, source.Stopped(fmt.Sprintf("%s is PostgreSQL %d, whose log cannot carry heartbeats", s.connection.Address(), s.version), "upgrade it to 14 or later")
	}
	s.pinSettings()
	return s, nil
}

func (s *server) pinSettings() {
	params := s.config.RuntimeParams
	maps.DeleteFunc(params, func(name, _ string) bool { return settings[strings.ToLower(name)] != "" })
	maps.Copy(params, settings)
	params["application_name"] = cmp.Or(params["application_name"], "tieout")
	if s.version >= failoverVersion {
		params["transaction_timeout"] = "0"
	}
}

// findPrimary returns the primary with the latest timeline, and of equals the first. An old
// primary that has come back by mistake so loses to the replica that took its place.
func findPrimary(ctx context.Context, o source.Options) (*server, error) {
	const grace = 2 * time.Second // for the others to answer, once one primary has
	probing, cancel := context.WithCancel(ctx)
	defer cancel()
	addresses := addressesOf(o.Spec)
	found, errs, done := make([]*server, len(addresses)), make([]error, len(addresses)), make(chan int)
	for i, a := range addresses {
		go func() {
			found[i], errs[i] = probe(probing, o.Resolver, a)
			done <- i
		}()
	}
	for range addresses {
		if s := found[<-done]; s != nil && !s.standby {
			defer time.AfterFunc(grace, cancel).Stop()
		}
	}
	var best *server
	var problems []string
	for i, s := range found {
		switch {
		case s == nil:
			problems = append(problems, errs[i].Error())
		case s.standby:
			problems = append(problems, s.connection.Address()+" is a standby")
		case best == nil || s.timeline > best.timeline:
			best = s
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case best != nil:
		return best, nil
	case len(addresses) == 1 && errs[0] != nil:
		return nil, errs[0]
	}
	return nil, &fault.Error{
		Place: o.Spec.Place, Problem: "no address is that of a primary: " + strings.Join(problems, "; "),
		Mend: "start the primary, or promote a standby that is listed under replicas",
	}
}

func (s *server) dialReplication(ctx context.Context) (*pgconn.PgConn, error) {
	config := s.config.Config.Copy()
	config.RuntimeParams["replication"] = "database"
	// A busy sender looks up at half of this, which keeps it within our patience.
	config.RuntimeParams["wal_sender_timeout"] = strconv.FormatInt(s.patience.Milliseconds(), 10)
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := s.config.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return newBufferedConn(conn), nil
	}
	return pgconn.ConnectConfig(ctx, config)
}

func addressesOf(s *spec.Source) []spec.Address {
	return append([]spec.Address{s.Address}, s.Replicas...)
}
