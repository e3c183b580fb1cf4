// Package warehouse loads a watch's tables into DuckDB, PostgreSQL, Greenplum or MySQL.
//
// Each transaction takes all of a target's tables from one safe point to a later one, and stores how far it has
// read. So a reader never sees part of a source's transaction, and no change is lost or applied twice.
package warehouse

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
	capture "github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

const (
	mostTables  = 1_000
	leastMemory = 64 << 20
	placeholder = "{table}"
)

// target is one entry of warehouses.
type target struct {
	sqlcopy.Warehouse
	every time.Duration
	// fromOldest lets a table whose rows cannot be had again do without those that have expired.
	fromOldest bool
	origins    map[string]origin
	// held is the bytes of changes that may wait in memory.
	held int
	patience
	// givenUp counts the waits that have been, since the last load.
	givenUp atomic.Int32
}

func (t *target) duty() string { return "warehouse/" + t.Name }

// origin is where a table's rows come from, and so how all of them can be had again.
type origin struct {
	// job restates them. Without one, a snapshot may read them.
	job      string
	snapshot bool
}

func (o origin) renewable() bool { return o.job != "" || o.snapshot }

// Read reads this part of a watch's file.
func Read(w *spec.Watch) (part board.Part) {
	origins := map[string]origin{}
	var usual []string
	for _, kind := range [][2]string{{"wide", "wide/"}, {"metrics", "metric/"}} {
		w.Each(kind[0], "NAME: …", func(name string, _, _ *plan.Node) {
			usual, origins[name] = append(usual, name), origin{job: kind[1] + name}
		})
	}
	taken := map[string]string{}
	w.Each("warehouses", "local: ./reports.duckdb", func(name string, key, value *plan.Node) {
		t := readTarget(w, name, key, value, usual)
		t.origins = origins
		t.refuseClashes(w, key, taken)
		for _, table := range t.Tables {
			if slices.Contains(part.Wants, table) {
				continue
			}
			if part.Wants = append(part.Wants, table); w.IsCaptured(table) || w.IsInput(table) {
				origins[table] = origin{snapshot: hasSnapshots(w, table)}
				part.Jobs = append(part.Jobs, &copyJob{table: table, captured: w.IsCaptured(table)})
			}
		}
		part.Duties = append(part.Duties, board.Duty{Name: t.duty(), Run: t.run})
	})
	return part
}

// refuseClashes adds the places of the target's tables to those that are taken.
func (t *target) refuseClashes(w *spec.Watch, key *plan.Node, taken map[string]string) {
	if t.File == "" && t.String() == "" || len(t.Tables) > 1 && !strings.Contains(t.Into, placeholder) {
		return // that has been reported
	}
	for _, table := range t.Tables {
		name := strings.ReplaceAll(t.Into, placeholder, table)
		place := t.File + " " + strings.ToLower(name)
		if t.File == "" {
			place = t.Table(name)
		}
		if other := taken[place]; other != "" {
			w.Fail(key, fmt.Sprintf("table %s would go where warehouse %s has one", table, other), "give one of them another into:")
		}
		if taken[place] = t.Name; t.File == "" && w.Capture != nil {
			if source := w.Capture.SourceOf(t.Address, name); source != nil {
				w.Fail(key, fmt.Sprintf("warehouse %s would write over %s, which source %s captures", t.Name, name, source.Name), "give it another address, or another name under into:")
			}
		}
	}
}

func hasSnapshots(w *spec.Watch, table string) bool {
	return w.IsCaptured(table) && !slices.ContainsFunc(w.Capture.Sources, func(s *capture.Source) bool {
		return s.Format != "" && w.Capture.Table(table).FedBy(s.Name)
	})
}

func readTarget(w *spec.Watch, name string, key, value *plan.Node, usual []string) *target {
	t := &target{Warehouse: sqlcopy.Warehouse{Watch: w.Name, Name: name, Into: placeholder, Tables: usual}, held: heldBytes, patience: usualPatience}
	if value == nil || value.IsEmpty() {
		w.Fail(key, "warehouse "+name+" has no address", "give the path of a .duckdb file, or a postgres:// or mysql:// URL")
		return t
	}
	s := w.Settings(value, "a warehouse", "url", "connection", "file", "tables", "into", "every", "since", "memory")
	t.readAddress(w, s, value)
	t.every = w.Duration(s, "every", 10*time.Millisecond, 24*time.Hour, time.Second)
	t.fromOldest = w.Choice(s.Get("since"), "since", "beginning", "oldest") == "oldest"
	if s.Get("tables") != nil {
		t.Tables = nil
		for _, n := range w.List(s.Get("tables"), "tables", mostTables) {
			if table := w.Table(n); slices.Contains(t.Tables, table) {
				w.Fail(n, "tables has "+table+" twice", "remove one")
			} else if table != "" {
				t.Tables = append(t.Tables, table)
			}
		}
	} else if len(usual) == 0 {
		w.Fail(key, "warehouse "+name+" has nothing to load, since there are no wide tables or metrics", "list captured tables, inputs or matches under its tables:")
	}
	t.readInto(w, s.Get("into"), key)
	t.readMemory(w, s.Get("memory"))
	return t
}

func (t *target) readAddress(w *spec.Watch, s capture.Settings, value *plan.Node) {
	file, server := s.Get("file"), cmp.Or(s.Get("url"), s.Get("connection"))
	if url := s.Get("url"); url != nil && file == nil {
		// A bare word may be meant for a connection, so a file needs a slash or its ending.
		text := w.Label(url, "a warehouse's address")
		isFile := strings.ContainsAny(text, `/\`) || slices.Contains([]string{".duckdb", ".ddb", ".db"}, strings.ToLower(filepath.Ext(text)))
		if text == "" {
			return
		} else if isFile && !location.IsURL(text) && !strings.Contains(text, "@") && !strings.Contains(text, "${") || strings.HasPrefix(text, "duckdb:") {
			file, server = url, s.Get("connection")
		}
	}
	switch {
	case file != nil && server != nil:
		w.Fail(file, "a warehouse has both a file and a server", "keep one")
	case file != nil:
		if path := w.Label(file, "file"); location.IsURL(path) || strings.HasPrefix(path, "duckdb:") || path == ":memory:" {
			w.Fail(file, "a DuckDB warehouse is a file on this machine, and this is no path", "write file: ./reports.duckdb, or give a server's URL under url:")
		} else if path != "" {
			t.File = w.Path(path)
		}
	case server == nil:
		w.Fail(value, "warehouse "+t.Name+" has no address", "add file: with the path of a DuckDB file, or url: or connection: for a server")
	default:
		t.Address, _ = w.Address(s, "postgres", "mysql")
	}
}

func (t *target) readInto(w *spec.Watch, n, key *plan.Node) {
	t.Into = cmp.Or(w.Label(n, "into"), placeholder)
	parts := strings.Split(t.Into, ".")
	switch {
	case strings.ContainsAny(strings.ReplaceAll(t.Into, placeholder, ""), "{}"):
		w.Fail(n, "into cannot be "+fault.Quote(t.Into), "only {table} may stand in braces")
	case len(t.Tables) > 1 && !strings.Contains(t.Into, placeholder):
		w.Fail(n, fmt.Sprintf("%d tables would go into one", len(t.Tables)), fmt.Sprintf("write into: %s.{table} for a schema, or give this warehouse one table", parts[0]))
	case len(parts) > 2 || slices.Contains(parts, ""):
		w.Fail(n, "into cannot be "+fault.Quote(t.Into), "write a table, or a schema and a table, as in live.{table}")
	}
	for _, table := range t.Tables {
		if bare := strings.ToLower(strings.ReplaceAll(parts[len(parts)-1], placeholder, table)); bare == "tieout_loads" || bare == "tieout_sinks" {
			w.Fail(cmp.Or(n, key), bare+" is where Tieout keeps its own positions", "choose another name with into:")
		}
	}
}

func (t *target) readMemory(w *spec.Watch, n *plan.Node) {
	text := w.Label(n, "memory")
	switch size, err := humanize.ParseBytes(text); {
	case text == "":
	case t.String() != "":
		w.Fail(n, "memory is for a DuckDB file, and this is a server", "remove it")
	case err != nil || strings.Contains(text, ",") || size < leastMemory || size > math.MaxInt64:
		w.Fail(n, "memory cannot be "+fault.Quote(text), "give a size from 64MiB up, such as 2GiB")
	default:
		t.Memory = int64(size)
	}
}
