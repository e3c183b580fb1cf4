package plan

import (
	"maps"
	"slices"
)

// LoneSide is files that some other document names and describes as a side would. It never changes, so runs share it.
type LoneSide struct {
	// Side is as it was checked, with its placeholders left in.
	*Side
	// Values names those of a run that it uses.
	Values []string

	path      string
	src       source
	node      *node
	templates templates
}

// LoneKeys returns the keys of a LoneSide, but for the one that names its files.
func LoneKeys() []string {
	return slices.Concat(readingKeys, []string{"balance", "marker", "checksum", "wait", "parts", "currency", "clean", "max_rejects"})
}

// ReadLoneSide reads the LoneKeys of a mapping. From names the files, and connection their server. If from is nil, the
// side has one source, whose Request is for the caller to fill in.
func (d Document) ReadLoneSide(name string, m *Mapping, from, connection *Node) *LoneSide {
	if from == nil {
		from = &node{kind: scalarNode, at: m.at, text: "-"}
	}
	values := map[string]*node{"from": from, "connection": connection}
	for _, key := range LoneKeys() {
		values[key] = m.get(key)
	}
	side := &node{kind: mappingNode, at: m.at}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if value := values[key]; value != nil {
			side.entries = append(side.entries, entry{&node{kind: scalarNode, at: value.at, text: key}, value})
		}
	}
	if d.templates.read == nil {
		d.findTemplatesIn(nil)
	}
	defer func(asked map[string]bool) { d.asked = asked }(d.asked)
	d.asked = map[string]bool{}
	lone := &LoneSide{Side: d.loneSide(name, side), path: d.path, node: side}
	lone.Values, lone.src, lone.templates = slices.Sorted(maps.Keys(d.asked)), *d.src, d.templates.copied()
	for _, s := range lone.Sources {
		if s.Query != "" || s.IsLive() {
			d.fail(s.Place, "only files can be read here", "for a database, use sync with from: {connection: NAME, query: …}")
		}
	}
	return lone
}

func (l *loader) loneSide(name string, n *node) *Side {
	defer func(sides [2]*sideScope) { l.sides = sides }(l.sides)
	for i := range l.sides {
		l.sides[i] = &sideScope{loader: l, side: &Side{Index: i}, slots: map[string]int{}, folded: map[string]int{}}
	}
	s := l.sides[Left]
	s.side.Name = name
	s.read(entry{&node{kind: scalarNode, at: n.at, text: name}, n})
	return s.side
}

// copied returns templates that another goroutine can use: finding a place in a text changes its source.
func (t templates) copied() templates {
	read := map[string]*template{}
	for path, found := range t.read {
		if found != nil {
			src := *found.src
			read[path] = &template{&src, found.root}
		}
	}
	return templates{dirs: t.dirs, read: read}
}

// For returns the side with a run's values, and with relative paths that start from a folder.
func (s *LoneSide) For(args Args, dir string) (*Side, error) {
	l, src := newLoader(s.path, args), s.src
	l.src, l.templates, l.partition.name = &src, s.templates.copied(), args.Partition
	side := l.loneSide(s.Name, s.node)
	for i := range side.Sources {
		side.Sources[i].Dir = dir
	}
	return side, l.errors.list(s.path, "errors").Err()
}

// Separator returns a value as a side takes it for separator:, or "".
func (d Document) Separator(n *Node) string {
	if absent(n) {
		return ""
	}
	return (&sideScope{loader: d.loader}).separator(n)
}

// Rejoined returns a mapping of types as it was meant, where YAML has cut decimal(18,2) at its comma.
func (n *Node) Rejoined() *Node {
	if n == nil {
		return nil
	}
	whole := *n
	whole.entries = rejoinTypes(n.entries)
	return &whole
}
