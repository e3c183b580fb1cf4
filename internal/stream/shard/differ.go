package shard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
)

// Differs says how a shard's shape differs from another's, or returns "". The order of columns and their widths do not count.
func Differs(this, other *change.Schema) string {
	if problem := Conflicts(this, other); problem != "" {
		return problem
	}
	for _, c := range this.Columns {
		at := change.Find(other.Columns, c.Name)
		if at < 0 {
			return fmt.Sprintf("it has a column %s, and the other has not", c.Name)
		}
		if c.Kind == change.Decimal && c.Scale != other.Columns[at].Scale {
			return typesOf(c, other.Columns[at])
		}
	}
	for _, c := range other.Columns {
		if change.Find(this.Columns, c.Name) < 0 {
			return fmt.Sprintf("it has no column %s, and the other has", c.Name)
		}
	}
	return ""
}

// Conflicts says why two shapes cannot be in one table even while its shards are altered in turn, or returns "".
func Conflicts(this, other *change.Schema) string {
	if mine, theirs := Identity(this), Identity(other); mine != theirs {
		return fmt.Sprintf("its key is %s, and the other's is %s", mine, theirs)
	}
	for _, c := range this.Columns {
		if at := change.Find(other.Columns, c.Name); at >= 0 && c.Kind != other.Columns[at].Kind {
			return typesOf(c, other.Columns[at])
		}
	}
	return ""
}

func typesOf(this, other change.Column) string {
	return fmt.Sprintf("its column %s is %s, and the other's is %s", this.Name, spelling(this), spelling(other))
}

// spelling is all of a column's type that bears on how a value is spelled.
func spelling(c change.Column) string {
	if c.Kind == change.Decimal && c.Scale > 0 {
		return fmt.Sprintf("decimal to %d places", c.Scale)
	}
	return string(c.Kind)
}

// Identity describes what tells rows apart. A row keeps its identity only while this stays the same.
func Identity(s *change.Schema) string {
	var parts []string
	if s.Namespaced {
		parts = append(parts, "a namespace")
	}
	for _, c := range s.KeyColumns() {
		parts = append(parts, c.Name+" "+spelling(c))
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Gains reports whether an altered shard has values that its log never showed: a new column's, or converted ones.
func Gains(now, was *change.Schema) bool {
	return slices.ContainsFunc(now.Columns, func(c change.Column) bool {
		at := change.Find(was.Columns, c.Name)
		if at < 0 {
			return true
		}
		old := was.Columns[at]
		return c.Kind != old.Kind || c.Scale != old.Scale || c.Type != old.Type || c.Kind == change.Float && c.Size != old.Size
	})
}
