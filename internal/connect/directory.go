package connect

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/internal/fault"
)

// directory is every connection, and what they were read from. It never changes.
type directory struct {
	path        string
	text        []byte
	environment []string

	entries  []*entry
	places   map[string]int // by variableFor
	outlines func() []*Connection
}

// lastDirectory spares a capture of thousands of sources from parsing thousands of connections for each.
var lastDirectory atomic.Pointer[directory]

// directory returns the connections as they are now.
func (r *Resolver) directory() (*directory, error) {
	written, err := r.written()
	if err != nil || len(r.Stored) == 0 {
		return written, r.withoutFolder(err)
	}
	d := &directory{path: written.path, entries: slices.Clone(written.entries), places: maps.Clone(written.places)}
	for _, s := range r.Stored {
		d.add(s.entry(r.Home))
	}
	d.outlines = d.outline
	return d, nil
}

// written returns those of the file and of the environment, where one replaces its namesake in the file.
func (r *Resolver) written() (*directory, error) {
	text, path, err := r.readConnections()
	if err != nil {
		return nil, err
	}
	d := &directory{path: path, text: text, places: map[string]int{}}
	if !r.FileOnly {
		d.environment = os.Environ()
	}
	if last := lastDirectory.Load(); last != nil && last.path == path && bytes.Equal(last.text, text) && slices.Equal(last.environment, d.environment) {
		return last, nil
	}
	inFile, err := connectionsFile(path).parse(text)
	if err != nil {
		return nil, err
	}
	for _, e := range inFile {
		d.add(e)
	}
	for _, assignment := range slices.Sorted(slices.Values(d.environment)) {
		key, text, _ := strings.Cut(assignment, "=")
		if name, ok := strings.CutPrefix(key, variablePrefix); ok && name != "" && text != "" {
			d.add(&entry{name: strings.ToLower(name), url: value{"url", text, fault.Place{File: key}}, literal: true})
		}
	}
	d.outlines = sync.OnceValue(d.outline)
	lastDirectory.Store(d)
	return d, nil
}

func (d *directory) outline() (outlines []*Connection) {
	for _, e := range d.entries {
		outlines = append(outlines, e.outline())
	}
	return outlines
}

func (d *directory) add(e *entry) {
	if i, ok := d.places[variableFor(e.name)]; ok {
		e.name, d.entries[i] = d.entries[i].name, e
		return
	}
	d.places[variableFor(e.name)], d.entries = len(d.entries), append(d.entries, e)
}
