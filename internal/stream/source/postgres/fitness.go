package postgres

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/stream/source"
)

// unfitness is what keeps a table's writes from reaching the log whole.
func unfitness(r *relation) (found []source.Finding) {
	add := func(problem string, statements ...string) {
		found = append(found, source.Finding{Problem: problem, Statements: statements})
	}
	for _, p := range r.family() {
		alter := "ALTER TABLE " + quoteTable(p.Name)
		if p.foreign {
			add(fmt.Sprintf("the partition %s is a foreign table, which has no log here", p.Name), "-- capture the other partitions by their own names, in place of "+quoteTable(r.Name))
			continue
		}
		if !p.logged && !p.partitioned {
			add(fmt.Sprintf("the table %s is unlogged", p.Name), alter+" SET LOGGED;")
		}
		if !p.full && (p == r || !p.partitioned) {
			add(fmt.Sprintf("the table %s does not log the whole of a row that changes", p.Name), alter+" REPLICA IDENTITY FULL;")
		}
	}
	// As in SET id = id + 1, where one row takes a key before another has left it, and is then deleted with that one.
	if r.shape.deferred && !r.keyed {
		add(fmt.Sprintf("the primary key of %s is deferrable, so two rows may share it for a moment, and a copy would lose one", r.Name),
			"-- make it NOT DEFERRABLE, or name columns in key: that no two rows share even within a statement")
	}
	for _, name := range r.shape.virtual {
		add(fmt.Sprintf("the column %s of %s is virtual, and the server would refuse updates and deletes once the table was published", name, r.Name),
			"-- drop the column "+quote(name)+" of "+quoteTable(r.Name)+", and add it again as GENERATED ALWAYS AS (...) STORED")
	}
	return found
}

// warning names what has become unfit about a published table, such as a new partition, which does not inherit its replica identity.
func warning(r *relation) string {
	if r.member == 0 {
		return ""
	}
	if err := stopFor(unfitness(r)...); err != nil {
		return err.Error()
	}
	return ""
}

// misPublished is what is wrong with the way in which a table is in the publication.
func (d *database) misPublished(r *relation) (found []source.Finding) {
	drop := func(r *relation) string { return d.alterPublication("DROP TABLE ONLY " + quoteTable(r.Name)) }
	if r.filtered {
		found = append(found, source.Finding{
			Problem:    fmt.Sprintf("the publication %s has only some rows or columns of %s", d.publication, r.Name),
			Statements: []string{drop(r), d.addTable(r)},
		})
	}
	if r.eclipsed != nil {
		found = append(found, source.Finding{
			Problem:    fmt.Sprintf("the publication %s has the changes of %s under the name of %s", d.publication, r.Name, r.eclipsed.Name),
			Statements: []string{"-- capture " + quoteTable(r.eclipsed.Name) + " in place of its partitions, or take it out of the publication"},
		})
	}
	return found
}

// stopFor makes one fault of some findings, or returns nil if there are none.
func stopFor(found ...source.Finding) error {
	const most = 5
	if len(found) == 0 {
		return nil
	}
	var problems, statements, advice []string
	for _, f := range found[:min(most, len(found))] {
		problems = append(problems, f.Problem)
		for _, s := range f.Statements {
			if words, ok := strings.CutPrefix(s, "-- "); ok {
				advice = append(advice, words)
			} else {
				statements = append(statements, s)
			}
		}
	}
	if len(found) > most {
		problems = append(problems, fmt.Sprintf("tieout capture check lists %d more", len(found)-most))
	}
	if len(statements) > 0 {
		advice = append(advice, "run: "+strings.Join(statements, " "))
	}
	return source.Stopped(strings.Join(problems, ", and "), strings.Join(advice, "; "))
}
