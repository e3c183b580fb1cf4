// Package postgres captures a PostgreSQL database, version 14 or later, by logical replication.
//
// The slot moves only as far as Ack says, and a position is followed only on a server whose
// history holds it. Snapshots and the log are both read as the server's text under the same
// settings, and respelled by the same code, so a value cannot read two ways.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	driver "github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
)

// The pool has room for a marker and a look at the catalogue, however many reads are under way.
const (
	mostReads = 2
	poolSize  = mostReads + 2
)

type database struct {
	source.Options
	*server
	slot, publication string
	prefix            string // of this source's markers

	pool  *pgxpool.Pool
	reads chan struct{}
	types types
	acked atomic.Pointer[position]

	surveying sync.Mutex // held through a survey, and guards the next
	last      listing

	mu       sync.Mutex
	shapes   map[uint32]*shape
	listed   map[uint32]*relation // by the last call of Tables
	logged   map[partOf]bool      // partitions that the log has named since then
	followed uint32               // the publication's edition in the position being followed, or 0
}

// querier is the pool, or a transaction.
type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Open finds the primary among a source's addresses.
func Open(ctx context.Context, o source.Options) (source.Database, error) {
	s, err := findPrimary(ctx, o)
	if err != nil {
		return nil, err
	}
	usual := strings.ReplaceAll("tieout_"+o.Capture+"_"+o.Spec.Name, "-", "_")
	d := &database{
		Options: o, server: s,
		slot: fitName(cmp.Or(o.Spec.Slot, usual)), publication: fitName(cmp.Or(o.Spec.Publication, usual)),
		prefix: "tieout/" + o.Capture + "/" + o.Spec.Name,
		reads:  make(chan struct{}, mostReads),
		types:  types{moneyScale: s.moneyScale, known: map[uint32]*dataType{}},
		shapes: map[uint32]*shape{}, logged: map[partOf]bool{},
	}
	if d.pool, err = driver.PostgresPool(s.config, poolSize); err != nil {
		return nil, d.explain("connect", err)
	}
	return d, nil
}

func (d *database) Close() { d.pool.Close() }

// explain puts the driver's words in a fault, with no secret in them.
func (s *server) explain(doing string, err error) error {
	if _, stop := errors.AsType[*source.Stop](err); stop || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	e := fault.Error{Problem: strings.Join(strings.Fields(err.Error()), " "), Mend: "check that the server is up and can be reached"}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		e = *known
	}
	e.Place, e.Problem = s.address.Place, "cannot "+doing+" at "+s.connection.Address()+": "+s.connection.Scrub(e.Problem)
	if code(err) != "" {
		e.Mend = runCheck
	}
	if code(err) == insufficientPrivilege {
		return &source.Stop{Fault: e}
	}
	return &e
}

const runCheck = "to see what the server lacks, run: tieout capture check FILE"

// The server's codes for errors.
const (
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	undefinedSchema       = "3F000"
	undefinedObject       = "42704"
	undefinedFile         = "58P01"
	wrongState            = "55000"
	dataException         = "22" // a whole class, as are the next two
	limitExceeded         = "54"
	internalError         = "XX"
)

func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// lost is the fault of a log that cannot give what is needed.
func (d *database) lost(problem string) error {
	return source.Stopped(problem, source.Resync(d.Spec.Name))
}
