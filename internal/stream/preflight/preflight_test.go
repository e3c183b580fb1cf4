package preflight

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/status"
)

// catalogue is a database that can only be checked. Whatever would change it panics.
type catalogue struct {
	source.Database
	wanted   func(source.Name) bool
	findings []source.Finding
	// tables are as in "pay.trade id:integer amount:decimal", where id is the key.
	tables []string
	rows   []change.Row // of each
}

func (catalogue) Close()                                            {}
func (c catalogue) Check(context.Context) ([]source.Finding, error) { return c.findings, nil }

func (c catalogue) Tables(context.Context) (all []*source.Table, _ error) {
	for _, text := range c.tables {
		words, t := strings.Fields(text), &source.Table{}
		t.Space, t.Table, _ = strings.Cut(words[0], ".")
		for _, word := range words[1:] {
			name, kind, _ := strings.Cut(word, ":")
			if t.Columns = append(t.Columns, change.Column{Name: name, Kind: change.Kind(kind)}); name == "id" {
				t.Key = []string{name}
			}
		}
		if c.wanted(t.Name) {
			all = append(all, t)
		}
	}
	return all, nil
}

func (c catalogue) Read(ctx context.Context, r source.Range) (*source.Chunk, error) {
	all, err := c.Tables(ctx)
	return &source.Chunk{Table: all[slices.IndexFunc(all, func(t *source.Table) bool { return t.Name == r.Name })], Rows: c.rows}, err
}

func expect(t *testing.T, file string, servers func(name string) *catalogue, want string) {
	t.Helper()
	dir := t.TempDir()
	c, err := spec.Parse(filepath.Join(dir, "pay.yaml"), []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	report, err := Check(t.Context(), Options{
		Resolver: new(connect.Resolver), Capture: c,
		OpenSource: func(_ context.Context, o source.Options) (source.Source, error) {
			server := servers(o.Spec.Name)
			if server == nil {
				return nil, errors.New("it is down")
			}
			server.wanted = o.Wanted
			return server, nil
		},
		OpenSink: func(context.Context, sink.Options) (sink.Sink, error) {
			return nil, errors.New("the password is wrong")
		},
	})
	var text strings.Builder
	if err != nil || report.WriteText(&text) != nil {
		t.Fatal(err)
	}
	if got := strings.ReplaceAll(text.String(), c.State, "STATE"); !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s\nwant it to end:\n%s", got, want)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the check left %v", left)
	}
}

func TestEachProblemIsNamed(t *testing.T) {
	const trade = " id:integer amount:decimal"
	servers := map[string]*catalogue{
		"a": {tables: []string{"pay.trade_0" + trade, "pay.trade_1" + trade, "pay.log at:instant"}},
		"b": {tables: []string{"pay.trade_2 id:integer amount:text", "pay.trade_3 amount:decimal id:integer", "pay.trade_4 fee:decimal" + trade}, findings: []source.Finding{
			{Subject: "gtid_mode"},
			{Subject: "binlog_row_image", Problem: "it is MINIMAL", Statements: []string{"SET PERSIST binlog_row_image = FULL", "-- then reconnect"}},
		}},
	}
	expect(t, `
sources: {a: {connection: a}, b: {connection: b}, c: {connection: c}}
tables:
  trades: {from: [pay.trade_*, pay.old_*], sources: [a, b]}
  logs: {from: pay.log, sources: a}
  refunds: {from: pay.refund, sources: a}
  far: {from: pay.far, sources: c}
sinks:
  copy: {connection: copy, kind: postgres}
`, func(name string) *catalogue { return servers[name] }, `source a: ok
source b:
  problem: binlog_row_image: it is MINIMAL
  To mend it, run there:
    SET PERSIST binlog_row_image = FULL;
    -- then reconnect
source c:
  problem: connection: it is down
state STATE: ok
sink copy:
  problem: connection: the password is wrong
table trades, 5 shards:
  warning: pattern: "pay.old_*" matches no table; check the pattern, and that the sources' users may see the tables
  problem: columns: b/pay.trade_2 disagrees with a/pay.trade_0 (and 1 more like it): its column amount is text, and the other's is decimal; make them the same, or leave the column out with omit:, or the shard with except:
  problem: columns: b/pay.trade_4 disagrees with a/pay.trade_0 (and 1 more like it): it has a column fee, and the other has not; make them the same, or leave the column out with omit:, or the shard with except:
table logs, 1 shard:
  problem: shard: a/pay.log has no primary key; add one, or name columns that are unique and never null in key: of table logs
table refunds:
  problem: pattern: "pay.refund" matches no table; check the pattern, and that the sources' users may see the tables
table far: not tested, as its sources' tables could not be listed
pay: 7 problems, with 1 warning
`)
}

func TestManySoundSourcesAreCounted(t *testing.T) {
	expect(t, "sources:\n  s{1..1000}:\n    connection: s{1..1000}\ntables: {trades: pay.trade}\n",
		func(string) *catalogue { return &catalogue{tables: []string{"pay.trade id:integer"}} },
		"source s20: ok\n980 more sources: ok\nstate STATE: ok\ntable trades, 1,000 shards: ok\npay: ready\n")
}

func TestKafkaMustHaveTheTopicsAndTheBrokers(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "trades"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	at := strings.NewReplacer("BROKER", "kafka://"+cluster.ListenAddrs()[0])
	expect(t, at.Replace(`
kafka: {url: "BROKER", replication: 3}
sources:
  core: {url: "BROKER", format: canal, topics: [trades, refunds], lateness: 1s}
tables: {trades: core.trades}
`), nil, at.Replace(`source core:
  problem: topic refunds: the cluster has no such topic; check its name, or start its writer first
state STATE: ok
kafka BROKER:
  problem: replication: it is 3, and the cluster has 1 broker; lower replication:
table trades: not tested, as its sources' tables could not be listed
pay: 2 problems
`))
}

func TestWhatHasStoppedIsRecalled(t *testing.T) {
	c, err := spec.Parse(filepath.Join(t.TempDir(), "pay.yaml"), []byte("state: .\nsources: {a: {connection: a}}\ntables: {trades: pay.trade}\n"))
	if err != nil {
		t.Fatal(err)
	}
	report, err := Check(t.Context(), Options{
		Resolver: new(connect.Resolver), Capture: c,
		OpenSource: func(_ context.Context, o source.Options) (source.Source, error) {
			return catalogue{wanted: o.Wanted, tables: []string{"pay.trade id:integer"}}, nil
		},
		Status: func(context.Context) (*status.Status, error) {
			return &status.Status{Sources: []status.Source{{Name: "a", State: status.Stopped, Problem: "the slot is gone"}}}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if wrong := report.Parts[0].wrong(); len(wrong) != 1 || !strings.HasSuffix(wrong[0].Problem, "the slot is gone") {
		t.Errorf("the source's findings are %+v", wrong)
	}
}

func TestShardsThatShareKeysNeedANamespace(t *testing.T) {
	expect(t, `
sources: {a: {connection: a}, b: {connection: b}}
tables:
  apart: {from: pay.trade, namespace: "{source}"}
  trades: pay.trade
`, func(name string) *catalogue {
		return &catalogue{tables: []string{"pay.trade id:integer"}, rows: []change.Row{change.RowOf(name), change.RowOf("7")}}
	}, `table apart, 2 shards: ok
table trades, 2 shards:
  warning: keys: a/pay.trade and b/pay.trade both have a row id=7, and a copy would keep only one; unless one is a move's copy, tell them apart with namespace: "{source}/{database}.{table}"
pay: ready, with 1 warning
`)
}
