package query

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// KeyColumn ends every metric's rows. Dimensions cannot be the key, since they may be null or not be selected.
const KeyColumn = "_group"

// nameItems gives a name to each column that has none. No two differ only in letter case, which warehouses ignore.
func (p *parser) nameItems() *expr.Error {
	taken := map[string]bool{KeyColumn: true}
	for _, item := range p.Items {
		name := strings.ToLower(item.Name)
		if taken[name] {
			return &expr.Error{Offset: item.value.Start, Problem: "there is already a column called " + fault.Quote(item.Name), Mend: "give this one another name with as"}
		}
		taken[name] = name != ""
	}
	for i := range p.Items {
		item := &p.Items[i]
		if item.Name != "" {
			continue
		}
		if item.Name, item.unnamed = p.nameOf(item.value), true; item.Name == "" {
			item.Name = fmt.Sprintf("column_%d", i+1)
		}
		for taken[strings.ToLower(item.Name)] {
			item.Name += fmt.Sprintf("_%d", i+1)
		}
		taken[strings.ToLower(item.Name)] = true
	}
	return nil
}

// nameOf names a value after the first column in it and the aggregate round that, or returns "".
func (s *Select) nameOf(e *expr.Expr) string {
	switch c := s.callAt(e); {
	case c != nil && c.arg == nil:
		return c.name
	case c != nil:
		return strings.TrimSuffix(c.name+"_"+strings.ToLower(s.nameOf(c.arg)), "_")
	case e.Op == expr.Field:
		return e.Name
	case e.Op == expr.Cast || e.Op == expr.Call:
		for _, arg := range e.Args {
			if name := s.nameOf(arg); name != "" {
				return name
			}
		}
	}
	return ""
}
