package spec

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

// server is where an address leads, as far as the file alone can tell.
type server struct {
	family     family
	host, path string
}

func serverAt(a Address) server {
	u, err := url.Parse(a.URL)
	switch {
	case a.Connection != "":
		return server{host: "connection " + strings.ToLower(strings.ReplaceAll(a.Connection, "-", "_"))}
	case err != nil || filepath.IsAbs(a.URL):
		return server{family: files, path: filepath.ToSlash(a.URL)}
	}
	host, port, _ := net.SplitHostPort((&connect.Connection{URL: u}).Address())
	if host = strings.ToLower(cmp.Or(host, u.Query().Get("host"))); host == "localhost" {
		host = "127.0.0.1"
	}
	s := server{family: families[u.Scheme], host: host + " " + cmp.Or(u.Query().Get("port"), port), path: strings.Trim(u.Path, "/")}
	if s.family == postgres {
		s.path = cmp.Or(s.path, u.User.Username())
	}
	return s
}

// log is what one source reads all of: a database in PostgreSQL, but a server in MySQL.
func (s server) log() server {
	if s.family != postgres {
		s.path = ""
	}
	return s
}

// use is something on a server that only one part of a capture may have.
type use struct {
	server
	name string
}

func (l *loader) refuseClashes() {
	readers := map[use]*Source{}
	told := map[fault.Place]bool{} // a range has one place for all its sources
	for _, s := range l.c.Sources {
		if e := claimSource(s, readers); e != nil && !told[e.Place] {
			told[e.Place] = true
			l.Report(e)
		}
	}
	writers := map[use]*Sink{}
	for _, s := range l.c.Sinks {
		if e := l.claimSink(s, readers, writers); e != nil {
			e.Place = s.Place
			l.Report(e)
		}
	}
}

func claimSource(s *Source, readers map[use]*Source) *fault.Error {
	claim := func(u use) *Source {
		earlier := readers[u]
		readers[u] = cmp.Or(earlier, s)
		return earlier
	}
	if s.Format != "" {
		for _, topic := range s.Topics {
			if other := claim(use{serverAt(s.Address).log(), topic}); other != nil {
				return &fault.Error{Place: s.Place, Problem: fmt.Sprintf("the sources %s and %s both read the topic %s, so its changes would come twice", other.Name, s.Name, topic), Mend: "leave it to one"}
			}
		}
		return nil
	}
	for _, a := range append([]Address{s.Address}, s.Replicas...) {
		at := serverAt(a)
		switch other := claim(use{server: at.log()}); {
		case other == s:
			return &fault.Error{Place: a.Place, Problem: fmt.Sprintf("source %s has this server twice", s.Name), Mend: "list only other servers under replicas"}
		case other != nil && at.family == mysql:
			return &fault.Error{Place: a.Place, Problem: fmt.Sprintf("the sources %s and %s are the same server, so its changes would come twice", other.Name, s.Name), Mend: "keep one: a source reads every database of a MySQL server, and a table's from chooses among them"}
		case other != nil:
			return &fault.Error{Place: a.Place, Problem: fmt.Sprintf("the sources %s and %s are the same database, so its changes would come twice", other.Name, s.Name), Mend: "keep one, or give each its own address"}
		}
		if at.family != postgres {
			continue
		}
		// Slots belong to the server, not to one of its databases.
		if other := claim(use{server{host: at.host}, s.Slot}); other != nil && other != s {
			return &fault.Error{Place: a.Place, Problem: fmt.Sprintf("the sources %s and %s have the same slot, %s, on one server", other.Name, s.Name, s.Slot), Mend: "give one of them another under slot:"}
		}
	}
	return nil
}

func (l *loader) claimSink(s *Sink, readers map[use]*Source, writers map[use]*Sink) *fault.Error {
	at := serverAt(s.Address)
	if state := filepath.ToSlash(l.c.State); at.host == "" && strings.HasPrefix(at.path+"/", state+"/") {
		return &fault.Error{Problem: fmt.Sprintf("sink %s is in the capture's state folder", s.Name), Mend: "give it a folder elsewhere"}
	}
	for _, table := range s.Tables {
		place := use{at, s.PlaceOf(table)}
		var reader *Source
		switch s.Kind {
		case "postgres", "mysql":
			space, name, qualified := strings.Cut(place.name, ".")
			if !qualified {
				space, name = map[string]string{"postgres": "public", "mysql": at.path}[s.Kind], space
			}
			place, reader = use{at.log(), space + "." + name}, readers[use{server: at.log()}]
			if reader != nil && !slices.ContainsFunc(l.c.Tables, func(t *Table) bool { return t.Matches(reader.Name, space, name) }) {
				reader = nil
			}
		case "debezium":
			place.server = at.log()
			if reader = readers[place]; l.onBus(place) {
				return &fault.Error{Problem: fmt.Sprintf("sink %s would write to %s, which is a topic of the capture's own", s.Name, place.name), Mend: "give it another name under into:"}
			}
		case "webhook":
			place.name = s.URL + " " + table // its query may tell two apart
		}
		if reader != nil {
			return &fault.Error{Problem: fmt.Sprintf("sink %s would write to %s, which source %s reads, so changes would go round for ever", s.Name, place.name, reader.Name), Mend: "give the sink another address, or another name under into:"}
		}
		if other := writers[place]; other != nil {
			return &fault.Error{Problem: fmt.Sprintf("the sinks %s and %s would write to the same place, for table %s", other.Name, s.Name, table), Mend: "give one of them another address, or another name under into:"}
		}
		writers[place] = s
	}
	return nil
}

// onBus reports whether a topic is one of those that carry the capture's changes and notes.
func (l *loader) onBus(topic use) bool {
	rest, ours := strings.CutPrefix(topic.name, l.c.Name+".")
	return ours && l.c.Kafka != nil && serverAt(l.c.Kafka.Address).log() == topic.server &&
		(strings.HasPrefix(rest, "_") || l.c.Table(strings.TrimSuffix(rest, ".index")) != nil)
}
