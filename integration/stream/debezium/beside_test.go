//go:build integration

package debezium

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/envelope"
	"github.com/tieout/tieout/internal/stream/sink/debezium/debeziumtest"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql"
	"github.com/tieout/tieout/internal/stream/source/postgres"
	"github.com/tieout/tieout/internal/stream/source/topic/topictest"
	"github.com/tieout/tieout/internal/stream/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

var quickJava = []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// TestBesideDebezium has both capture the same changes, with schemas and precise decimals, and with neither.
func TestBesideDebezium(t *testing.T) {
	t.Parallel()
	worker := servers.For(t, servers.Connect(kafka, quickJava...))
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		server := servers.For(t, servers.BinlogMySQL("--default-time-zone=+00:00", "--sql-mode="))
		p := &pair{T: t, name: "mysql", samples: mysqlSamples, db: must(servers.OpenMySQL(server))}
		p.exec("CREATE DATABASE pay", p.table())
		p.run(worker, must(mysql.Open(t.Context(), p.options("mysql://root@"+server.Addr))), func(d servers.Debezium, id int, settings map[string]string) error {
			return d.FromMySQL(server, id, settings)
		})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := servers.For(t, servers.LogicalPostgres)
		p := &pair{T: t, name: "postgres", samples: postgresSamples, db: must(servers.OpenPostgres(server))}
		p.exec("CREATE SCHEMA pay", "CREATE TYPE pay.state AS ENUM ('new', 'paid')", p.table(), "ALTER TABLE pay.samples REPLICA IDENTITY FULL")
		p.run(worker, must(postgres.Open(t.Context(), p.options(servers.PostgresURL(server, "postgres")))), func(d servers.Debezium, _ int, settings map[string]string) error {
			return d.FromPostgres(server, "postgres", settings)
		})
	})
}

// pair is one database, which both capture.
type pair struct {
	*testing.T
	name    string
	samples []sample
	db      *sql.DB
}

func (p *pair) exec(statements ...string) {
	for _, statement := range statements {
		must(p.db.ExecContext(p.Context(), statement))
	}
}

func (p *pair) each(spell func(sample) string) (list string) {
	for _, s := range p.samples {
		list += ", " + spell(s)
	}
	return list
}

func (p *pair) table() string {
	return "CREATE TABLE pay.samples (id int PRIMARY KEY" + p.each(func(s sample) string { return s.name + " " + s.sqlType }) + ")"
}

func (p *pair) options(url string) source.Options {
	file := filepath.Join(p.TempDir(), "connections.yaml")
	check(p.T, os.WriteFile(file, fmt.Appendf(nil, "db:\n  url: %q\n", url), 0o600))
	return source.Options{
		Resolver: &connect.Resolver{Connections: file}, Capture: "beside", Scratch: p.TempDir(), Wanted: func(n source.Name) bool { return n.Table == "samples" },
		Spec: &spec.Source{Name: "db", Address: spec.Address{Connection: "db"}, Markers: "tieout.markers", Slot: "beside", Publication: "beside"},
	}
}

func (p *pair) run(worker *servers.Server, ours source.Database, start func(servers.Debezium, int, map[string]string) error) {
	defer ours.Close()
	defer func() { check(p.T, p.db.Close()) }()
	p.exec("INSERT INTO pay.samples (id) VALUES (0)")
	styles := []envelope.Style{{Name: p.name + "_precise", Schemas: true, Precise: true}, {Name: p.name + "_plain"}}
	for i, style := range styles {
		schemas := strconv.FormatBool(style.Schemas)
		check(p.T, start(servers.Debezium{Connect: worker, Name: style.Name}, i+1, map[string]string{
			"table.include.list": "pay.samples", "decimal.handling.mode": map[bool]string{true: "precise", false: "string"}[style.Precise],
			"key.converter": "org.apache.kafka.connect.json.JsonConverter", "key.converter.schemas.enable": schemas,
			"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": schemas,
			"skipped.operations": "none", "heartbeat.interval.ms": "200", "poll.interval.ms": "20", "snapshot.locking.mode": "none",
		}))
	}
	for _, style := range styles {
		p.await(worker, style.Name, 1) // the snapshot's row
	}
	from := must(ours.Start(p.Context()))
	check(p.T, ours.Include(p.Context(), must(ours.Tables(p.Context()))))
	p.exec("INSERT INTO pay.samples VALUES (1"+p.each(func(s sample) string { return s.first })+")",
		"UPDATE pay.samples SET id = 1"+p.each(func(s sample) string { return s.name + " = " + s.second })+" WHERE id = 1",
		"DELETE FROM pay.samples WHERE id = 1", "TRUNCATE TABLE pay.samples")
	heard := &topictest.Listener{At: from}
	check(p.T, heard.Listen(p.Context(), ours, truncated))
	rows := slices.DeleteFunc(heard.Heard, func(h topictest.Heard) bool { return h.Table == nil })

	for _, style := range styles {
		// A read, an insert, an update, a delete, its tombstone and a truncate.
		theirs := p.await(worker, style.Name, 6)
		var written []string
		for i, row := range rows {
			key, value := write(row, style)
			p.compare(style, key, value, theirs[i+1])
			written = append(written, key, value)
		}
		if style.Schemas {
			p.readBack(style.Name, rows)
			p.convert(written)
		}
	}
}

func truncated(l *topictest.Listener) bool {
	return slices.ContainsFunc(l.Heard, func(h topictest.Heard) bool { return h.Other == "truncate pay.samples" })
}

func (p *pair) await(worker *servers.Server, name string, count int) (messages []*kgo.Record) {
	check(p.T, rig.Await(p.Context(), "Debezium's messages", 200*time.Millisecond, func() (bool, error) {
		messages, _ = debeziumtest.Committed(p.Context(), kafka.Addr, name+".pay.samples") // it is made with its first message
		if _, err := (servers.Debezium{Connect: worker, Name: name}).Running(); err != nil && strings.Contains(err.Error(), "failed") {
			return false, err
		}
		return len(messages) >= count, nil
	}))
	return messages
}

func write(row topictest.Heard, style envelope.Style) (key, value string) {
	c := &change.Change{
		Op: change.Update, Schema: change.NewSchema(change.Schema{Columns: row.Table.Columns, Key: []int{0}}), Origin: "db/" + row.Table.String(),
		Key: change.RowOf("1"), Before: row.Before, After: row.After, Committed: row.Txn.Committed,
	}
	if len(row.Before) == 0 {
		c.Op = change.Insert
	} else if len(row.After) == 0 {
		c.Op = change.Delete
	}
	style.Topic = style.Name + ".pay.samples"
	w := envelope.NewWriter(c.Schema, style)
	k, _, _ := w.AppendKey(nil, c)
	v, bad := w.AppendValue(nil, c, time.Now())
	if bad != nil {
		panic(bad)
	}
	return string(k), string(v)
}

// same holds JSON values equal, but for the spelling of a float or of a string's escapes.
func same(a, b gjson.Result) bool {
	floats := a.Type == gjson.Number && strings.ContainsAny(a.Raw+b.Raw, ".eE")
	return a.Exists() && a.Type == b.Type && (a.Raw == b.Raw || a.Type == gjson.String && a.Str == b.Str || floats && a.Num == b.Num)
}

func (p *pair) compare(style envelope.Style, key, value string, theirs *kgo.Record) {
	payload, paths := "", []string{"op", "source.table", "source.ts_ms", "source.snapshot", "transaction"}
	if style.Schemas {
		payload = "payload."
	}
	expect := func(path string) {
		if a, b := gjson.Get(value, path), gjson.GetBytes(theirs.Value, path); !same(a, b) {
			p.Errorf("%s: %s is %.200s, and Debezium's is %.200s", style.Name, path, a.Raw, b.Raw)
		}
	}
	if a, b := gjson.Get(key, payload+"@this").Raw, gjson.GetBytes(theirs.Key, payload+"@this").Raw; a != b {
		p.Errorf("the key is %s, and Debezium's is %s", a, b)
	}
	for _, image := range []string{"before", "after"} {
		if !gjson.GetBytes(theirs.Value, payload+image).IsObject() {
			paths = append(paths, image)
			continue
		}
		for _, s := range p.samples {
			if s.unlike != spelled && s.unlike != typed {
				paths = append(paths, image+"."+s.name)
			}
		}
	}
	for _, path := range paths {
		expect(payload + path)
	}
	for i, s := range p.samples {
		if style.Schemas && s.unlike != named && s.unlike != typed {
			expect(fmt.Sprintf("schema.fields.0.fields.%d.[field,type,optional,name,parameters.scale]", i+1))
		}
	}
	if style.Schemas {
		expect("schema.[name,version,fields.#.field]")
	}
}

// readBack has the topic source read Debezium's topics, which should give the rows that the database's log gave.
func (p *pair) readBack(name string, rows []topictest.Heard) {
	s := &spec.Source{Name: "theirs", Address: spec.Address{URL: "kafka://" + kafka.Addr}, Format: "debezium", Topics: []string{name + ".pay.samples"}, Heartbeats: "__debezium-heartbeat." + name}
	if p.name == "mysql" {
		s.Topics = append(s.Topics, name) // of schema changes
	}
	var l topictest.Listener
	check(p.T, l.Follow(p.Context(), s, func(l *topictest.Listener) bool { return truncated(l) && topictest.Past(time.Unix(1, 0))(l) }))
	read := slices.DeleteFunc(l.Heard, func(h topictest.Heard) bool { return h.Table == nil })
	if len(read) != 1+len(rows) || len(read[0].Before) > 0 || !slices.Equal(read[0].Table.Key, []string{"id"}) {
		p.Fatalf("the topic gave %+v", read)
	}
	for i, row := range rows {
		want, got := slices.Concat(row.Before, row.After).Cells(nil), slices.Concat(read[i+1].Before, read[i+1].After).Cells(nil)
		for at := range want {
			column := at % len(row.Table.Columns)
			a, b := fmt.Sprintf("%t %s", want[at] == nil, want[at]), fmt.Sprintf("%t %s", got[at] == nil, got[at])
			switch c := row.Table.Columns[column]; {
			case column > 0 && p.samples[column-1].unlike >= reread, strings.Contains(a, "-00-00") && got[at] == nil:
				continue
			case c.Kind == change.JSON:
				a, b = strings.ReplaceAll(a, " ", ""), strings.ReplaceAll(b, " ", "")
			}
			if a != b {
				p.Errorf("%s reads back as %.200q, not %.200q", row.Table.Columns[column].Name, b, a)
			}
		}
	}
}

const converter = `import java.nio.file.*;
import java.util.*;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

public class Convert {
  public static void main(String[] args) throws Exception {
    JsonConverter converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", "true"), false);
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      ((Struct) converter.toConnectData("t", line.getBytes("UTF-8")).value()).validate();
    }
  }
}`

// convert has Kafka Connect's own converter read our messages, as a sink connector would.
func (p *pair) convert(messages []string) {
	dir := p.TempDir()
	program, lines := filepath.Join(dir, "Convert.java"), filepath.Join(dir, "lines")
	check(p.T, os.WriteFile(program, []byte(converter), 0o644))
	check(p.T, os.WriteFile(lines, []byte(strings.Join(messages, "\n")), 0o644))
	check(p.T, servers.Run(exec.Command("java", slices.Concat(quickJava, []string{"-cp", must(servers.ConnectClassPath()), program, lines})...)))
}
