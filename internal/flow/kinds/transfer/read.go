package transfer

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

var (
	shapeKeys = []string{"where", "columns"}
	tableKeys = append(slices.Clone(engine.TargetKeys), "quality")
)

func readLoad(s *task.Source) task.Task {
	m := s.Mapping(s.Node, "load", slices.Concat([]string{"from"}, tableKeys, shapeKeys, filesKeys)...)
	if m == nil {
		return nil
	}
	return single(s, "loaded", &move{from: readFiles(s, m, m.Get("from"), nil), shape: readShape(s, m), to: readTable(s, m)})
}

func readExport(s *task.Source) task.Task {
	m := s.Mapping(s.Node, "export", slices.Concat(databaseKeys, []string{"to", "rate"}, shapeKeys, layoutKeys)...)
	if m == nil {
		return nil
	}
	from, to := readDatabase(s, m, s.Node), s.Need(m, "to", "name the file to write, as in to: out/daily_{date}.csv")
	if from == nil || to == nil {
		return nil
	}
	where := s.Settings(to, "to", "files", "connection")
	return single(s, "written", &move{
		from: from, shape: readShape(s, m), rate: readRate(s, m.Get("rate")),
		to: readFile(s, s.Needed(where, "files", "name the file to write"), where.Get("connection"), m),
	})
}

func single(s *task.Source, verb string, m *move) task.Task {
	m.at = s.Place(s.Node)
	m.check(s)
	return &transfer{moves: []*move{m}, verb: verb}
}

// check reports all that can be known to be wrong with no data at hand.
func (m *move) check(s *task.Source) {
	given := m.from.known()
	if given == nil {
		return
	}
	shaped, faults := m.compile(given, nil)
	if m.increment != nil {
		_, e := find(given, m.increment.by, "the source")
		faults = append(faults, e)
	}
	for _, n := range m.key {
		_, e := find(shaped.columns, n, "what is written")
		faults = append(faults, e)
	}
	for _, e := range faults {
		if e != nil {
			s.Report(e)
		}
	}
}

// readServer reads a connection that must be named.
func readServer(s *task.Source, m *plan.Mapping) string {
	name := strings.ToLower(s.Label(s.Need(m, "connection", "name the server's connection"), "connection"))
	if strings.Contains(name, ":") {
		s.Fail(m.Get("connection"), "connection: takes a name, and not an address", "put the URL in the connections file of each environment")
	}
	return name
}

// refuseKeys reports those that mean nothing in some case.
func refuseKeys(s *task.Source, m keys, here string, names ...string) {
	for _, key := range names {
		if n := m.Get(key); n != nil {
			s.Report(&fault.Error{Place: s.Place(n), Problem: key + " means nothing " + here, Mend: "remove it"})
		}
	}
}
