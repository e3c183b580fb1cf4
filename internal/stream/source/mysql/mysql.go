// Package mysql captures MySQL and MariaDB through their binary logs, by GTID.
//
// A transaction is handed over only once its commit has been read, so what was
// rolled back, or only prepared, is never seen. Until then its rows wait in a spool.
package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

var systemDatabases = []string{"information_schema", "mysql", "performance_schema", "sys"}

// shard is one source: a primary, and the replicas that may take its place.
type shard struct {
	source.Options
	markers   source.Name
	servers   []*server
	catalogue catalogue

	choosing sync.Mutex
	current  atomic.Pointer[server] // nil if there is doubt about which is the primary
	// published is the position that a primary must hold, once it is known.
	published atomic.Pointer[source.Position]
}

// Open reaches no server yet, so that Check can say what is wrong with each.
func Open(_ context.Context, o source.Options) (source.Database, error) {
	d := &shard{Options: o}
	d.markers.Space, d.markers.Table, _ = strings.Cut(cmp.Or(o.Spec.Markers, "tieout.markers"), ".")
	if d.markers.Space == "" || d.markers.Table == "" {
		return nil, &fault.Error{Place: o.Spec.Place, Problem: fmt.Sprintf("markers is %s", fault.Quote(o.Spec.Markers)), Mend: "write it as database.table"}
	}
	for _, address := range append([]spec.Address{o.Spec.Address}, o.Spec.Replicas...) {
		s, err := openServer(o.Resolver, address)
		if err != nil {
			d.Close()
			return nil, err
		}
		d.servers = append(d.servers, s)
	}
	return d, nil
}

func (d *shard) Close() {
	for _, s := range d.servers {
		_ = s.pool.Close() // it has nothing to flush
	}
}

func (d *shard) isMarkers(n source.Name) bool {
	return strings.EqualFold(n.Space, d.markers.Space) && strings.EqualFold(n.Table, d.markers.Table)
}

func (d *shard) wanted(n source.Name) bool {
	return !d.isMarkers(n) && !slices.Contains(systemDatabases, n.Space) && d.Wanted(n)
}

// Ack cannot make the server keep or drop any log. It only raises what the next primary must hold.
func (d *shard) Ack(p source.Position) { d.published.Store(&p) }

// Start returns the end of the log. The server keeps that for as long as its own settings say.
func (d *shard) Start(ctx context.Context) (at source.Position, err error) {
	d.published.Store(nil) // a resync begins a new history
	err = d.onPrimary(ctx, "finding the end of the log", func(s *server, f *facts) error {
		if err := d.demand(ctx, s, f, nil); err != nil {
			return err
		}
		if err := d.makeMarkers(ctx, s); err != nil {
			return err
		}
		files, err := s.logFiles(ctx)
		if err != nil {
			return err
		}
		state, err := s.state(ctx, f)
		last := files[len(files)-1]
		at = position{mariadb: f.mariadb, done: state.executed, server: state.id, file: last.name, offset: last.size}.text()
		return err
	})
	return at, err
}

// Include has nothing to switch on, since the log has every table. It refuses what would not reach it whole.
func (d *shard) Include(ctx context.Context, tables []*source.Table) error {
	return d.onPrimary(ctx, "reading the settings", func(s *server, f *facts) error {
		all, err := d.tables(ctx, s)
		if err != nil {
			return err
		}
		asked := map[source.Name]bool{}
		for _, t := range tables {
			asked[t.Name] = true
		}
		return d.demand(ctx, s, f, slices.DeleteFunc(slices.Clone(all), func(t *table) bool { return !asked[t.Name] }))
	})
}
