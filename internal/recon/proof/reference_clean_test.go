package proof

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// A row is one record, or the several that a sum merged.
type row struct {
	records  []int // in file order
	cells    map[string]value
	optional string // the first optional rule that marked it

	droppedBy string

	deal       *deal // that used it up
	ambiguous  bool  // some pass skipped it
	skipped    *row  // its earliest candidate in those passes
	summedWith map[*pass][]*row

	members []*row // of a unit
}

func inFileOrder(a, b *row) int { return a.records[0] - b.records[0] }

// cleaned is what became of a side's records.
type cleaned struct {
	*side
	rows, dropped, rejected []*row
}

func clean(s *side) *cleaned {
	c := &cleaned{side: s}
	var rows []*row
	for i, record := range s.records {
		if r := (&row{records: []int{i}, cells: maps.Clone(record.cells)}); record.bad != nil {
			c.rejected = append(c.rejected, r)
		} else {
			rows = append(rows, r)
		}
	}
	c.rows = c.withAmounts(c.applyAll(s.rules, rows))
	slices.SortFunc(c.rejected, inFileOrder)
	return c
}

func (c *cleaned) applyAll(rules []rule, rows []*row) []*row {
	for _, r := range rules {
		rows = c.apply(r, rows)
	}
	return rows
}

func (c *cleaned) apply(rule rule, rows []*row) []*row {
	var met, others []*row
	for _, r := range rows {
		if rule.when == nil || rule.when.of(r) == true {
			met = append(met, r)
		} else {
			others = append(others, r)
		}
	}
	switch rule.verb {
	case "set":
		for _, r := range met {
			r.cells[rule.target] = emptyIsNull(rule.value.of(r))
		}
	case "optional":
		for _, r := range met {
			if r.optional == "" {
				r.optional = rule.String()
			}
		}
	case "drop":
		c.drop(met, rule.String())
		return others
	case "keep":
		c.drop(others, rule.String())
		return met
	case "when":
		rows = append(c.applyAll(rule.then, met), others...)
		slices.SortFunc(rows, inFileOrder)
	case "dedupe":
		return each(groups(rows, rule.by, nil), func(group []*row) *row {
			c.drop(group[1:], rule.String())
			return group[0]
		})
	case "sum":
		if rule.money {
			rows = c.withAmounts(rows)
		}
		return each(groups(rows, rule.by, c.currency), func(group []*row) *row { return merge(group, rule.summed) })
	}
	return rows
}

func (c *cleaned) drop(rows []*row, rule string) {
	for _, r := range rows {
		r.droppedBy = rule
	}
	c.dropped = append(c.dropped, rows...)
}

func (c *cleaned) withAmounts(rows []*row) (kept []*row) {
	for _, r := range rows {
		if c.amount != nil && c.amount.of(r) == nil {
			c.rejected = append(c.rejected, r)
		} else {
			kept = append(kept, r)
		}
	}
	return kept
}

// groups gathers rows with equal keys, in file order. A row with a null key is alone.
func groups(rows []*row, by []string, currency *term) (all [][]*row) {
	place := map[string]int{}
	for _, r := range rows {
		key := each(by, func(name string) value { return r.cells[name] })
		if currency != nil {
			key = append(key, emptyIsNull(upper(*currency).of(r)))
		}
		name := fmt.Sprintf("%q", each(key, func(v value) string { return fmt.Sprint(v) }))
		if slices.Contains(key, nil) {
			all = append(all, []*row{r})
		} else if i, seen := place[name]; seen {
			all[i] = append(all[i], r)
		} else {
			place[name] = len(all)
			all = append(all, []*row{r})
		}
	}
	return all
}

func merge(group []*row, summed []string) *row {
	first := group[0]
	for _, r := range group[1:] {
		first.records = append(first.records, r.records...)
		if r.optional == "" {
			first.optional = ""
		}
		for _, name := range summed {
			if total, v := first.cells[name], r.cells[name]; total == nil {
				first.cells[name] = v
			} else if v != nil {
				first.cells[name] = add(total.(*big.Rat), v.(*big.Rat))
			}
		}
	}
	slices.Sort(first.records)
	return first
}

func (s *side) currencyOf(r *row) string {
	if s.currency == nil {
		return ""
	}
	name, _ := s.currency.of(r).(string)
	return strings.ToUpper(name)
}

func (s *side) amountOf(r *row) *big.Rat { return s.amount.of(r).(*big.Rat) }
