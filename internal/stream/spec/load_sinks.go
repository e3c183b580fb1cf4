package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// sinkKinds has, for each kind, where it can be and the keys that only some kinds have.
var sinkKinds = map[string]struct {
	family family
	keys   []string
}{
	"postgres":   {postgres, []string{"into"}},
	"mysql":      {mysql, []string{"into"}},
	"redis":      {redis, []string{"into"}},
	"opensearch": {web, []string{"into"}},
	"parquet":    {files, []string{"into", "every"}},
	"webhook":    {web, []string{"secret"}},
	"debezium":   {kafka, []string{"into", "replication", "compression", "partitions", "schemas", "decimals"}},
}

var (
	kindKeys     = []string{"into", "every", "secret", "replication", "compression", "partitions", "schemas", "decimals"}
	kindOf       = map[family]string{postgres: "postgres", mysql: "mysql", redis: "redis", files: "parquet", kafka: "debezium"}
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

func (l *loader) sink(key, value *plan.Node) {
	m := l.entry(value, "a sink", append([]string{"url", "connection", "folder", "kind", "tables", "since"}, kindKeys...)...)
	s := &Sink{Name: l.name(key, "a sink"), Tables: l.tablesOf(m), Into: "{table}"}
	l.sinkAddress(s, m)
	if s.Kind == "" {
		return
	}
	for _, key := range kindKeys {
		if !slices.Contains(sinkKinds[s.Kind].keys, key) {
			l.refuse(m, "a sink of kind "+s.Kind, key)
		}
	}
	if text := l.Label(m.Get("since"), "since"); text != "" {
		var err error
		if s.Since, err = ParseSince(text, time.Time{}); err != nil {
			l.Fail(m.Get("since"), "since cannot be "+fault.Quote(text), err.Error())
		}
	}
	s.Every = l.duration(m, "every", 100*time.Millisecond, day, time.Minute)
	if s.Secret = l.Label(m.Get("secret"), "secret"); s.Secret != "" && !variableName.MatchString(s.Secret) {
		l.Fail(m.Get("secret"), "secret is the name of an environment variable, and this is none", "put the secret in a variable, and write only its name, as in secret: HOOK_SECRET")
	}
	if s.Kind == "debezium" {
		l.envelope(s, m)
	}
	l.into(s, m.Get("into"))
	l.c.Sinks = append(l.c.Sinks, s)
}

// sinkAddress leaves the kind empty if it cannot be told.
func (l *loader) sinkAddress(s *Sink, m entry) {
	kind := l.Choice(m.Get("kind"), "kind", "postgres", "mysql", "mariadb", "redis", "opensearch", "elasticsearch", "parquet", "webhook", "debezium")
	kind = strings.NewReplacer("mariadb", "mysql", "elasticsearch", "opensearch").Replace(kind)
	folder, server := m.Get("folder"), cmp.Or(m.Get("url"), m.Get("connection"))
	// A bare word may be meant for a connection, so only a value with a slash stands for a folder.
	if m.mapping == nil {
		if text := l.Label(m.node, "a sink"); text == "" {
			return
		} else if strings.ContainsAny(text, `/\`) && !location.IsURL(text) && !strings.Contains(text, "@") {
			folder, server = m.node, nil
		}
	}
	var w written
	switch {
	case folder != nil && server != nil:
		l.Fail(folder, "a sink has both a folder and a server", "keep one")
	case folder != nil:
		if path := l.Label(folder, "folder"); location.IsURL(path) {
			l.Fail(folder, "folder is a path on this machine, and this is a URL", "write url: in its place")
		} else {
			w = written{Address: Address{URL: l.path(path), Place: l.Place(folder)}, node: folder, family: files}
		}
	case server == nil && kind == "debezium" && l.c.Kafka != nil:
		w = written{Address: l.c.Kafka.Address, node: m.node, family: kafka}
		w.Place = l.Place(m.node)
	default:
		w = l.address(m, postgres, mysql, redis, kafka, files, web)
	}
	switch s.Address = w.Address; {
	case w.node == nil || kind == "" && m.Get("kind") != nil:
	case kind != "" && w.family != "" && sinkKinds[kind].family != w.family:
		l.Fail(m.Get("kind"), fmt.Sprintf("a sink of kind %s cannot be at %s", kind, fault.Quote(w.URL)), "mend the address, or leave kind out")
	case kind == "" && w.family == web:
		l.need(m, "kind", "add kind: webhook or kind: opensearch")
	case kind == "" && w.family == "":
		l.need(m, "kind", "say what the connection leads to, with kind: postgres, mysql, redis, opensearch, parquet, webhook or debezium")
	default:
		s.Kind = cmp.Or(kind, kindOf[w.family])
	}
}

func (l *loader) tablesOf(m entry) []string {
	all, _ := l.c.TablesNamed(nil)
	if m.Get("tables") == nil {
		return all
	}
	chosen := map[string]bool{}
	l.labels(m, "tables", mostTables, func(n *plan.Node, pattern string) {
		if !l.spend(n, len(all)) {
			return
		}
		found := false
		for _, name := range all {
			if like(pattern, name) {
				chosen[name], found = true, true
			}
		}
		if !found && !l.lacking {
			l.Fail(n, "there is no table "+fault.Quote(pattern), suggest(pattern, all, "name one of those under tables"))
		}
	})
	return slices.DeleteFunc(all, func(name string) bool { return !chosen[name] })
}

func (l *loader) envelope(s *Sink, m entry) {
	usual := Producing{Compression: "lz4"}
	if k := l.c.Kafka; k != nil && serverAt(k.Address).host == serverAt(s.Address).host {
		usual = k.Producing
	}
	s.Into, s.Producing = l.c.Name+".debezium.{table}", l.producing(m, usual)
	s.Partitions = l.count(m, "partitions", mostPartitions, 0)
	s.Schemas = l.Choice(m.Get("schemas"), "schemas", "true", "false") == "true"
	s.Decimals = l.decimals(m)
}

func (l *loader) into(s *Sink, n *plan.Node) {
	into := l.template(n, "into", "{table}")
	if into == "" {
		return
	}
	s.Into = into
	switch place := s.PlaceOf("t"); {
	case len(s.Tables) > 1 && !strings.Contains(into, "{table}"):
		l.Fail(n, fmt.Sprintf("%d tables would go into one place", len(s.Tables)), "put {table} in it, or give this sink one table")
	case s.Kind == "debezium" && !topicName.MatchString(place):
		l.Fail(n, "a topic cannot be called "+fault.Quote(into), "use letters, digits, dots, - and _")
	case s.Kind == "parquet" && slices.ContainsFunc(strings.Split(place, "/"), func(part string) bool { return part == "" || part == ".." }):
		l.Fail(n, "into is a folder inside the sink's own, and this is none", "leave out .. and any slash at either end")
	}
}
