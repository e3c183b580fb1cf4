package version

import (
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
)

func each(tx *books.Tx, rest string, args []any, visit func(*Version)) error {
	return tx.Each(`SELECT v.flow, v.version, v.digest, v.author, v.made, v.outline FROM flow_versions v `+rest, append([]any{tx.Workspace}, args...), func(scan books.Scan) error {
		v, outline := new(Version), ""
		if err := scan(&v.Flow, &v.Number, &v.Digest, &v.Author, &v.Made, &outline); err != nil {
			return err
		}
		if err := v.readOutline(outline); err != nil {
			return err
		}
		visit(v)
		return nil
	})
}

// InEffect visits the version of each flow that is in effect in an environment.
func InEffect(tx *books.Tx, e task.Environment, visit func(*Version)) error {
	return each(tx, `JOIN flow_heads h ON h.workspace = v.workspace AND h.flow = v.flow AND h.version = v.version
		WHERE h.workspace = $1 AND h.environment = $2`, []any{string(e)}, visit)
}

// Find returns the version of a flow whose files have a digest, or nil.
func Find(tx *books.Tx, flow, digest string) (found *Version, err error) {
	err = each(tx, `WHERE v.workspace = $1 AND v.flow = $2 AND v.digest = $3`, []any{flow, digest}, func(v *Version) { found = v })
	return found, err
}

// All visits a flow's versions, the oldest first.
func All(tx *books.Tx, flow string, visit func(*Version)) error {
	return each(tx, `WHERE v.workspace = $1 AND v.flow = $2 ORDER BY v.version`, []any{flow}, visit)
}

// Latest returns the number of each flow's last version, by name.
func Latest(tx *books.Tx) (map[string]int64, error) {
	latest := map[string]int64{}
	return latest, tx.Each(`SELECT flow, max(version) FROM flow_versions WHERE workspace = $1 GROUP BY flow`, []any{tx.Workspace}, func(scan books.Scan) error {
		flow, number := "", int64(0)
		err := scan(&flow, &number)
		latest[flow] = number
		return err
	})
}

// Revision returns a number that rises whenever a flow is put in effect in an environment, or is withdrawn from it.
func Revision(tx *books.Tx, e task.Environment) (revision int64, err error) {
	_, err = tx.Get(`SELECT coalesce(max(revision), 0) FROM flow_heads WHERE workspace = $1 AND environment = $2`, []any{tx.Workspace, string(e)}, &revision)
	return revision, err
}
