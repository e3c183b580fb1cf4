//go:build integration

package watching

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/internal/watch/gate"
)

// wideTable has the join that each shard runs for the watch's.
var wideTable = metric{name: "policies", key: []string{"id"}, sql: `
select p.id, p.policy_no, p.status, p.issued_on, p.agent_id, p.reserve, p.rider_total, coalesce(r.n, 0) as riders_count, coalesce(r.premium, 0) as riders_premium,
	r.dearest as riders_dearest, c.paid as claims_paid, l.status as claims_status, a.name as agent_name, b.name as branch_name, p.premium + coalesce(r.premium, 0) as premium
from policy p
left join (select policy_id, count(*) as n, sum(premium) as premium, max(premium) as dearest from rider group by policy_id) r on r.policy_id = p.id
left join (select policy_no, sum(case when status = 'paid' then amount end) as paid, max(id) as latest from claim group by policy_no) c on c.policy_no = p.policy_no
left join claim l on l.id = c.latest
left join agent a on a.id = p.agent_id
left join branch b on b.id = a.branch_id
where p.status <> 'draft'`}

// gathered holds both shards' results, for the metrics to run on.
const gathered = `create table policies as select * from json_to_recordset($1) as r
	(status text, issued_on date, reserve numeric, riders_dearest numeric, claims_paid numeric, agent_name text, branch_name text, premium numeric)`

// judgeFindings holds the books and the alerts to what was planted. It then ends every fault, after which the gate must be clean.
func (t *trial) judgeFindings(ctx context.Context) error {
	log.Print("comparing the books and the alerts with what was planted")
	if _, err := t.account(ctx, gate.Broken); err != nil {
		return err
	}
	// Some that could be mended are left for people, but quarantine cannot be written off.
	err := t.till.mend(ctx, t.ledger.open(func(p *plant) bool {
		return t.ledger.isMendable(p) && (p.findings[0].name.subject == wideJob || t.random.IntN(2) == 0)
	}))
	if err != nil {
		return err
	}
	books, err := t.account(ctx, gate.Broken)
	if err != nil {
		return err
	}
	var open []string
	for _, b := range books {
		if b.isOpen() {
			open = append(open, b.ID)
		}
	}
	t.ledger.mending(false, t.ledger.open(func(*plant) bool { return true })...)
	if err := t.desk.Run(ctx, append([]string{"breaks", "write-off", "--actor", "ann", "--note", "planted"}, open...)...); err != nil {
		return err
	}
	if err := t.desk.Run(ctx, "breaks", "approve", open[0], "--actor", "bob"); err != nil {
		return err
	}
	if books, err = t.account(ctx, gate.Clean); err != nil {
		return err
	}
	t.Note("planted faults", "%d of %d sorts, with %d findings, each once in the books and once by alert; %d cleared, and %d written off",
		len(t.ledger.plants), len(sorts)+2, len(books), len(books)-len(open), len(open))
	return nil
}

// account returns the books, once the gate has vouched for all so far and the alerts have caught up.
func (t *trial) account(ctx context.Context, want gate.Verdict) ([]booked, error) {
	answer, err := t.desk.gate(ctx, "now", fleet.Patience, want)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(answer.Reasons, func(r gate.Reason) bool { return r.Cause != gate.CauseQuarantine }) {
		return nil, fmt.Errorf("the gate has doubts: %+v", answer.Reasons)
	}
	books, err := t.desk.books(ctx)
	if err := errors.Join(err, t.ledger.differs(books)); err != nil {
		return nil, err
	}
	return books, errors.Join(fleet.Await(ctx, 100*time.Millisecond, t.ledger.untold), t.ledger.wrong())
}

// judgeTables is for once the policies are written no more.
func (t *trial) judgeTables(ctx context.Context) error {
	log.Print("comparing the warehouses and the clients with SQL on the shards")
	ended := time.Now()
	want, err := t.truth(ctx)
	if err := errors.Join(err, t.readersCatchUp(ctx, t.auditor.reached), t.readersCatchUp(ctx, t.clientsReached)); err != nil {
		return err
	}
	for _, c := range t.clients {
		rows, err := c.at(ended)
		if err := errors.Join(err, c.differs(want, rows)); err != nil {
			return fmt.Errorf("the client of %s: %w", c.name, err)
		}
	}
	leader, err := t.desk.leader(ctx)
	if err != nil {
		return err
	}
	duck := filepath.Join(filepath.Dir(fileOf(t.desk.Processes[leader])), "live.duckdb")
	err = fleet.Await(ctx, 200*time.Millisecond, func() error {
		rows, err := t.queryDuck(ctx, duck, fmt.Sprint("select safe_point from tieout_loads where epoch_us(safe_point::timestamp) >= ", ended.UnixMicro()))
		if err == nil && len(rows) == 0 {
			return errors.New("the leader's DuckDB file is behind")
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, m := range []metric{wideTable, bookMetric, salesMetric} {
		rows, err := readback.Query(ctx, t.warehouse, "select * from "+m.name)
		if err := errors.Join(err, m.differs(want, rows)); err != nil {
			return fmt.Errorf("%s in PostgreSQL: %w", m.name, err)
		}
		rows, err = t.queryDuck(ctx, duck, "select * from "+m.name)
		if err := errors.Join(err, m.differs(want, rows)); err != nil {
			return fmt.Errorf("%s in DuckDB: %w", m.name, err)
		}
	}
	t.Note("equal to SQL", "%d wide rows in PostgreSQL and DuckDB; %d groups of 2 metrics there and at their clients", len(want[wideTable.name]), len(want[salesMetric.name])+1)
	return nil
}

func (t *trial) clientsReached(moment time.Time) (err error) {
	for _, c := range t.clients {
		_, behind := c.at(moment)
		err = errors.Join(err, behind)
	}
	return err
}

// truth returns the wide table and the metrics, by name.
func (e *estate) truth(ctx context.Context) (map[string]readback.Table, error) {
	var joined []readback.Row
	for _, shard := range e.shards {
		rows, err := readback.Query(ctx, shard, wideTable.sql)
		if err != nil {
			return nil, err
		}
		joined = append(joined, rows...)
	}
	all := map[string]readback.Table{wideTable.name: wideTable.keyed(joined)}
	document, err := json.Marshal(joined)
	if err == nil {
		_, err = e.scratch.ExecContext(ctx, gathered, string(document))
	}
	for _, m := range []metric{bookMetric, salesMetric} {
		rows, queryErr := readback.Query(ctx, e.scratch, m.sql)
		all[m.name], err = m.keyed(rows), errors.Join(err, queryErr)
	}
	return all, err
}

// keyed also respells the rows plainly, and drops the watch's own key.
func (m *metric) keyed(rows []readback.Row) readback.Table {
	table := readback.Table{}
	for _, spelled := range rows {
		row, key := readback.Row{}, ""
		for column, value := range spelled {
			row[column] = plain(value)
		}
		for _, column := range m.key {
			key += row[column] + "/"
		}
		delete(row, "_group")
		table[key] = row
	}
	return table
}

func (m *metric) differs(want map[string]readback.Table, rows []readback.Row) error {
	got := m.keyed(rows)
	if len(got) != len(rows) {
		return fmt.Errorf("its %d rows have only %d keys", len(rows), len(got))
	}
	return want[m.name].Differs(got)
}

var fraction = regexp.MustCompile(`^-?\d+\.\d+$`)

// plain drops a number's trailing zeros, and the midnight that a driver gives a date.
func plain(value string) string {
	if fraction.MatchString(value) {
		return strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
	}
	return strings.TrimSuffix(value, "T00:00:00Z")
}

// queryDuck takes empty text for a null, since the drill writes none.
func (t *trial) queryDuck(ctx context.Context, file, query string) (rows []readback.Row, err error) {
	out, _, err := t.desk.Ask(ctx, "query", file, query)
	if err != nil {
		return nil, err
	}
	lines, err := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	for _, line := range lines[min(1, len(lines)):] {
		row := readback.Row{}
		for i, cell := range line {
			if cell != "" {
				row[lines[0][i]] = cell
			}
		}
		rows = append(rows, row)
	}
	return rows, err
}
