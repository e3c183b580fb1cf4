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
