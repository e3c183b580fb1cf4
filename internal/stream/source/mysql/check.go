package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/source"
)

// Check tests every server, since any may become the primary. What is wrong with a replica is only a warning.
func (d *shard) Check(ctx context.Context) (findings []source.Finding, err error) {
	primary, err := d.primary(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range d.servers {
		found, err := d.checkServer(ctx, s, s == primary)
		if err != nil && s == primary {
			return nil, s.explain("checking", err)
		} else if err != nil {
			found = []source.Finding{{Subject: "connection", Problem: s.words(err), Statements: []string{"-- check its address, user and password"}}}
		}
		for _, finding := range found {
			if s != primary {
				finding.Subject, finding.Warning = fmt.Sprintf("replica %v: %s", s, finding.Subject), finding.Problem != ""
			}
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

func (d *shard) checkServer(ctx context.Context, s *server, primary bool) ([]source.Finding, error) {
	f, st, err := s.probe(ctx)
	if err != nil {
		return nil, err
	}
	findings, err := d.checkSettings(ctx, s, f)
	if err != nil {
		return nil, err
	}
	g, err := s.grants(ctx)
	if err != nil {
		return nil, err
	}
	findings = append(findings,
		g.check("the log cannot be read", "REPLICATION SLAVE", "REPLICATION REPLICA"),
		g.check("the log's files cannot be listed", "REPLICATION CLIENT", "BINLOG MONITOR"))
	var tables []*table
	if primary {
		if tables, err = d.tables(ctx, s); err != nil {
			return nil, err
		}
		markers, err := d.checkMarkers(ctx, s, g)
		if err != nil {
			return nil, err
		}
		seeing := g.check("a table on which it has no grant would be missed by snapshots", "SELECT")
		seeing.Warning = seeing.Problem != "" && len(tables) > 0
		findings = append(findings, seeing, markers)
	} else if st.writable {
		findings = append(findings, source.Finding{
			Subject: "read_only", Problem: "it is writable, so it would be taken for the primary whenever that does not answer",
			Statements: setting{name: "read_only", want: "ON"}.mend(f, ""),
		})
	}
	if filters, err := d.checkFilters(ctx, s, f, tables); err == nil {
		findings = append(findings, filters)
	} else if !among(err, denied) { // which has its finding
		return nil, err
	}
	for _, t := range tables {
		finding := t.finding()
		if !g.allow(quote(t.Space)+".*", "SELECT") {
			if _, err := ask(ctx, s.pool, "SELECT * FROM "+quoteTable(t.Name)+" LIMIT 0"); among(err, denied) {
				finding = source.Finding{Subject: finding.Subject, Problem: "not all of it may be read", Statements: []string{"GRANT SELECT ON " + quoteTable(t.Name) + " TO " + g.account + ";"}}
			} else if err != nil {
				return nil, err
			}
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// check tests a privilege on everything, which may have several names.
func (g *grants) check(otherwise string, names ...string) source.Finding {
	finding := source.Finding{Subject: "grant " + names[0]}
	if !g.allow(everything, names...) {
		finding.Problem = fmt.Sprintf("%s lacks it on *.*, so %s", g.account, otherwise)
		finding.Statements = []string{fmt.Sprintf("GRANT %s ON *.* TO %s;", names[0], g.account)}
	}
	return finding
}

func (d *shard) checkMarkers(ctx context.Context, s *server, g *grants) (source.Finding, error) {
	finding := source.Finding{Subject: "markers " + d.markers.String()}
	switch err := d.tryMarking(ctx, s); {
	case err == nil:
	case among(err, missing) && !slices.ContainsFunc([]string{"CREATE", "SELECT", "INSERT", "UPDATE"}, func(privilege string) bool {
		return !g.allow(quote(d.markers.Space)+".*", privilege)
	}): // Start will make it
	case among(err, missing), among(err, denied):
		finding.Problem, finding.Statements = "heartbeats cannot be written: "+s.words(err), d.markersMend(g.account)
	case code(err) != 0:
		finding.Problem, finding.Statements = "it is not a table of markers: "+s.words(err), []string{"-- set markers to a table that is not there yet"}
	default:
		return finding, err
	}
	return finding, nil
}

func (t *table) finding() source.Finding {
	finding := source.Finding{Subject: "table " + t.String(), Warning: true}
	switch {
	case t.unfit != "":
		finding.Problem, finding.Statements, finding.Warning = t.unfit, []string{t.mend}, false
	case t.Warning != "":
		problem, mend, _ := strings.Cut(t.Warning, "; ")
		finding.Problem, finding.Statements = problem, []string{"-- " + mend}
	case t.engine != "InnoDB":
		finding.Problem = "its engine is " + t.engine + ", so reading a chunk may lock it, and a crash may part it from the log"
		finding.Statements = []string{"ALTER TABLE " + quoteTable(t.Name) + " ENGINE=InnoDB;"}
	case len(t.Key) == 0:
		finding.Problem, finding.Statements = "it has no primary key", []string{"-- give it one, or set key to columns that are unique together"}
	default:
		finding.Warning = false
	}
	return finding
}
