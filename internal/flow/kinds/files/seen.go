package files

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// What may be done with a file that has been seen before.
var seenWords = []string{"refuse", "warn", "allow"}

// readSeen takes a placeholder too, so that a person can let one run pass with no new release.
func readSeen(s *task.Source, n *plan.Node) task.Text {
	if strings.Contains(n.Written(), "{") {
		return s.Text(n, "seen")
	}
	return task.Text{Written: s.Choice(n, "seen", seenWords...)}
}

// receipt is a time that some content passed.
type receipt struct{ date, partition, name string }

// isRerunOf allows for a file that has moved to another folder, or that several partitions read.
func (r receipt) isRerunOf(earlier receipt) bool {
	return r.date == earlier.date && (r.name == earlier.name || r.partition == earlier.partition && path.Base(r.name) == path.Base(earlier.name))
}

func (r receipt) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s of %s (%s)", fault.Quote(r.name), r.date, r.partition), " ()")
}

// checkSeen looks for each file's content among the flow's, and records them all if nothing is wrong.
// It does both in one transaction, so of two runs with one file, one is refused.
func (c *validation) checkSeen(ctx context.Context, all []*examined) error {
	policy := strings.ToLower(strings.TrimSpace(c.seen.Fill(c.Run)))
	if policy != "" && !slices.Contains(seenWords, policy) {
		return task.Final{Err: &fault.Error{Place: c.seen.At, Problem: "seen cannot be " + fault.Quote(policy), Mend: "give refuse, warn or allow"}}
	} else if policy == "allow" {
		return nil
	}
	return c.Books.Write(ctx, "flow.validate", func(tx *books.Tx) error {
		var values []any
		fresh, here := map[string]string{}, map[string]receipt{}
		for _, e := range all {
			if e.content == "" || e.Bytes == 0 || e.tally != nil && e.records == 0 {
				continue // one quiet day is like another
			}
			now := receipt{c.Date, c.Partition, e.Name}
			earlier, err := c.receipts(tx, e.content)
			if err != nil {
				return err
			}
			isRerun := slices.ContainsFunc(earlier, now.isRerunOf)
			if twin, has := here[e.content]; has {
				c.repeated(e, twin, policy == "warn")
			} else if here[e.content] = now; !isRerun && earlier != nil {
				c.repeated(e, earlier[0], policy == "warn")
			}
			if !isRerun {
				values, fresh[e.Name] = append(values, tx.Workspace, c.Flow, e.content, now.date, now.partition, now.name, tx.Stamp()), e.content
			}
		}
		if c.faults != nil || values == nil {
			return nil
		}
		if err := tx.Put(`flow_seen_files (workspace, flow, content, date, part, name, seen)`, `ON CONFLICT DO NOTHING`, values); err != nil {
			return err
		}
		_, err := tx.Log("flow.validate", c.Flow, map[string]any{"date": c.Date, "partition": c.Partition, "files": fresh})
		return err
	})
}

func (c *validation) receipts(tx *books.Tx, content string) (found []receipt, err error) {
	err = tx.Each(`SELECT date, part, name FROM flow_seen_files WHERE workspace = $1 AND flow = $2 AND content = $3 ORDER BY seen, date, part, name`,
		[]any{tx.Workspace, c.Flow, content}, func(scan books.Scan) error {
			var r receipt
			err := scan(&r.date, &r.partition, &r.name)
			found = append(found, r)
			return err
		})
	return found, err
}

func (c *validation) repeated(e *examined, earlier receipt, isAllowed bool) {
	problem := "it has the same content as " + earlier.String()
	switch {
	case e.isOneLine:
		c.warn(e.Name + ": " + problem + ", but its one line may be only a header; give fields: to tell")
	case isAllowed:
		c.warn(e.Name + ": " + problem)
	default:
		c.fail(e.Name, problem, "ask for the right file; if they can be alike, set seen: warn")
	}
}
