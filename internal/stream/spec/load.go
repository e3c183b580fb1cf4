package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Limits on a file, far above any real one.
const (
	mostBytes      = 16 << 20
	mostSources    = 100_000
	mostTables     = 10_000
	mostSinks      = 1_000
	mostEntries    = 10_000 // of any other list
	mostPartitions = 10_000
	// mostExpanded bounds the names that ranges spell out and that patterns are tried on, in all.
	mostExpanded = 10_000_000
)

const day = 24 * time.Hour

// Load reads a file, as Parse does.
func Load(path string) (*Capture, error) {
	text, err := ReadFile(path, "capture")
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// ReadFile returns the text of a capture's file, or a watch's.
func ReadFile(path, of string) ([]byte, error) {
	var text []byte
	f, err := os.Open(path)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(f, mostBytes+1)) // enough for Parse to refuse
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "the file cannot be read: " + disk.Cause(err).Error(), Mend: "give the path of a " + of + "'s YAML file", Cause: err}
	}
	return text, nil
}

// Parse checks the text of a file, and reports all that is wrong with it. It reaches no server and no
// secret. The path names it in messages, and its folder is where relative paths start.
func Parse(path string, text []byte) (*Capture, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	d, root := plan.ReadDocument(path, text, nil)
	l := &loader{Document: d, dir: dir, c: &Capture{File: path, places: map[string]int{}}, lists: map[string][]string{}}
	if m := d.Mapping(root, "a capture", "name", "description", "sources", "tables", "sinks", "kafka", "leases", "state", "heartbeat", "retention", "slice", "chunk"); m != nil {
		l.capture(m)
	}
	// Contradictions are looked for only among parts that are sound.
	if d.Err() == nil {
		l.refuseClashes()
	}
	if err := d.Err(); err != nil {
		return nil, err
	}
	return l.c, nil
}

type loader struct {
	plan.Document
	dir string
	c   *Capture

	names    []string            // of the sources, sorted
	lists    map[string][]string // the tables' sources, by how they are written and by what they come to
	expanded int
	// lacking says that a source or a table could not be read, so that naming it is no second fault.
	lacking bool
}

func (l *loader) capture(m *plan.Mapping) {
	c := l.c
	c.Name = l.captureName(m.Get("name"))
	c.State = l.path(cmp.Or(l.Label(m.Get("state"), "state"), c.Name+"-state"))
	c.Heartbeat = l.duration(m, "heartbeat", 10*time.Millisecond, time.Hour, 500*time.Millisecond)
	c.Retention = l.duration(m, "retention", time.Second, 36_500*day, 7*day)
	c.Slice = l.duration(m, "slice", time.Second, day, min(10*time.Minute, c.Retention))
	if c.Slice > c.Retention {
		l.Fail(m.Get("slice"), "a slice is longer than the retention, so it would expire before it is whole", "shorten slice, or lengthen retention")
	}
	c.Chunk = l.count(m, "chunk", 1_000_000, 8_192)
	l.kafka(m.Get("kafka"))
	l.leases(m.Get("leases"))
	l.sources(l.Need(m, "sources", "add sources: with a name and a URL, as in shop: postgres://db.example/shop"))
	l.each(l.Need(m, "tables", "add tables: with a name and a pattern, as in orders: public.orders"), "tables", "orders: public.orders", mostTables, l.table)
	l.each(m.Get("sinks"), "sinks", "warehouse: postgres://dwh.example/copy", mostSinks, l.sink)
}

func (l *loader) captureName(n *plan.Node) string {
	if n != nil {
		return l.name(n, "the capture")
	}
	file := filepath.Base(l.c.File)
	name := nameLike(strings.TrimSuffix(file, filepath.Ext(file)))
	if !isName(name) {
		l.Report(&fault.Error{Place: fault.Place{File: l.c.File, Line: 1, Column: 1}, Problem: "the capture cannot be named after its file", Mend: "add a line such as name: payments"})
	}
	return name
}

// each visits a mapping of names, which may not be empty.
func (l *loader) each(n *plan.Node, what, example string, most int, visit func(key, value *plan.Node)) {
	count := 0
	l.Pairs(n, what, example, func(key, value *plan.Node) {
		if count++; count <= most {
			visit(key, value)
		} else if count == most+1 {
			l.Fail(key, fmt.Sprintf("there are more than %d %s", most, what), "share them among several captures")
		}
	})
	if count == 0 {
		l.lacking = true
		if n != nil && n.IsMapping() {
			l.Fail(n, what+" is empty", "add one, as in "+example)
		}
	}
}

func (l *loader) kafka(n *plan.Node) {
	if n == nil {
		return
	}
	m := l.entry(n, "kafka", "url", "connection", "replication", "compression")
	l.c.Kafka = &Kafka{Address: l.address(m, kafka).Address, Producing: l.producing(m, Producing{Compression: "lz4"})}
}

func (l *loader) producing(m entry, usual Producing) Producing {
	return Producing{
		Replication: l.count(m, "replication", 100, usual.Replication),
		Compression: cmp.Or(l.Choice(m.Get("compression"), "compression", "none", "gzip", "snappy", "lz4", "zstd"), usual.Compression),
	}
}

func (l *loader) leases(n *plan.Node) {
	if n == nil {
		return
	}
	m := l.entry(n, "leases", "url", "connection", "term")
	l.c.Leases = &Leases{Address: l.address(m, postgres).Address, Term: l.duration(m, "term", time.Second, time.Hour, 10*time.Second)}
}

func (l *loader) path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.dir, path)
}
