// Package metric keeps the result of a select … group by current, as its table changes.
//
// A round has three steps. The first works out what each changed row contributes, and sends that to the
// row's owner. The second swaps it for what the row contributed before, which it keeps, so no change needs a
// before image and none counts twice; it sends each group's owner one net difference. The third applies
// those, and emits the groups whose row has changed.
package metric

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/metric/push"
	"github.com/tieout/tieout/internal/watch/metric/query"
	"github.com/tieout/tieout/internal/watch/spec"
)

// stateFormat is part of the digest, so state in another is made anew.
const stateFormat = 1

// Read reads the metrics of a watch's file.
func Read(w *spec.Watch) (part board.Part) {
	var shown []push.Metric
	setting := query.Setting{Names: names{w.Document}}
	w.Each("metrics", "sales: select branch, sum(premium) from policies group by branch", func(name string, _, value *plan.Node) {
		if m := read(w, name, value, &setting); m != nil {
			part.Jobs, part.Wants, shown = append(part.Jobs, m), append(part.Wants, name), append(shown, m.shown())
		}
	})
	if len(shown) > 0 {
		setting.Zone = readZone(w)
		part.Serve, part.Listens = push.Serve(shown), true
	}
	return part
}

// names has the file's parameters, lookups and calendars.
type names struct{ plan.Document }

func (names) Unknown() {}

func readZone(w *spec.Watch) string {
	n := w.Root.Get("timezone")
	zone := w.Label(n, "timezone")
	if zone != "" && column.LoadZone(zone) == nil && w.Sides[0] == "" { // a plan says so itself
		w.Fail(n, fault.Quote(zone)+" is not a time zone", `write a name like Asia/Shanghai, or an offset like "+08:00"`)
	}
	return zone
}

type metric struct {
	name, table string
	text        plan.Statement
	statement   *query.Select
	setting     *query.Setting
	// references differs whenever the lookups and calendars that it may read do.
	references []byte

	mu      sync.Mutex
	program *query.Program
}

func read(w *spec.Watch, name string, n *plan.Node, setting *query.Setting) *metric {
	m := &metric{name: name, text: w.Statement(n, "the metric "+name), setting: setting}
	if m.text.Text == "" {
		return nil
	}
	var err *expr.Error
	if m.statement, err = query.Parse(m.text.Text, func(offset int) int64 { return m.text.Place(offset).Line }); err != nil {
		w.Report(m.fault(err))
		return nil
	}
	if m.statement.Refers {
		m.references = w.References(w.Root)
	}
	for _, param := range m.statement.Params {
		if _, _, err := w.Param(param.Name); err != nil {
			err.Offset = param.Start
			w.Report(m.fault(err))
		}
	}
	if m.table = w.TableNamed(n, m.statement.Table); m.table == name {
		w.Report(m.fault(&expr.Error{Offset: m.statement.TableAt, Problem: "it reads itself", Mend: "select from another table"}))
	}
	return m
}

func (m *metric) fault(err *expr.Error) *fault.Error {
	return &fault.Error{Place: m.text.Place(err.Offset), Problem: "metric " + m.name + ": " + err.Problem, Mend: err.Mend}
}

func (m *metric) shown() push.Metric {
	roles := map[string]push.Role{}
	for _, item := range m.statement.Items {
		role := push.Dimension
		if item.Adds {
			role = push.Total
		} else if item.Measure {
			role = push.Measure
		}
		roles[strings.ToLower(item.Name)] = role
	}
	return push.Metric{Name: m.name, Job: m.Name(), Select: m.text.Text, Roles: roles}
}

func (m *metric) Name() string { return "metric/" + m.name }

func (m *metric) Reads() []string { return []string{m.table} }

func (m *metric) Writes() string { return m.name }

func (m *metric) Bind(tables map[string]*change.Schema) (job.Shape, error) {
	program, errs := m.statement.Bind(m.name, tables[m.table], *m.setting)
	var faults fault.List
	for _, err := range errs {
		faults = append(faults, m.fault(err))
	}
	if len(faults) > 0 {
		return job.Shape{}, faults.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.program = program
	meaning := program.AppendMeaning(fmt.Appendln(nil, stateFormat, m.table, digest.Of(m.references)))
	return job.Shape{Steps: 3, Output: program.Output, Digest: digest.Of(meaning), NeedsAllRows: true, FindsAgain: true}, nil
}

func (m *metric) Open(_ context.Context, p job.Partition) (job.Task, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return openTask(m.Name(), m.program, p)
}
