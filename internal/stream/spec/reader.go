package spec

import (
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
)

// Reader reads another file's names, addresses and lengths of time by the rules of a capture's.
// Like its Document, it collects what it finds wrong, and takes a missing value in silence.
type Reader struct {
	plan.Document
	l *loader
}

// NewReader returns a reader of the file at a path, whose relative paths start from dir.
func NewReader(d plan.Document, path, dir string) Reader {
	return Reader{d, &loader{Document: d, dir: dir, c: &Capture{File: path}}}
}

// Settings is a mapping, or a single value that stands for its first key.
type Settings = entry

// Settings reads a value that is there, and refuses other keys than these.
func (r Reader) Settings(n *plan.Node, what string, keys ...string) Settings {
	return r.l.entry(n, what, keys...)
}

// Needed returns the value of a key that must be there.
func (r Reader) Needed(s Settings, key, mend string) *plan.Node { return r.l.need(s, key, mend) }

// Name returns "" for what is no name.
func (r Reader) Name(n *plan.Node, of string) string { return r.l.name(n, of) }

// Duration returns a length of time within bounds, or else the usual one.
func (r Reader) Duration(m interface{ Get(string) *plan.Node }, key string, least, most, usual time.Duration) time.Duration {
	return r.l.duration(m, key, least, most, usual)
}

// Address reads url or connection. The kinds are postgres, mysql, kafka, redis and https. It also returns the URL's kind, or "" for a connection.
func (r Reader) Address(s Settings, kinds ...string) (Address, string) {
	allowed := make([]family, len(kinds))
	for i, kind := range kinds {
		allowed[i] = family(kind)
	}
	w := r.l.address(s, allowed...)
	return w.Address, string(w.family)
}

// Kafka reads a cluster, or returns nil if n is.
func (r Reader) Kafka(n *plan.Node) *Kafka {
	r.l.c.Kafka = nil
	r.l.kafka(n)
	return r.l.c.Kafka
}

// Path makes a path absolute.
func (r Reader) Path(path string) string { return r.l.path(path) }

// NameLike returns the nearest that some text comes to a name, or "" if that is none.
func NameLike(text string) string {
	if name := nameLike(text); isName(name) {
		return name
	}
	return ""
}
