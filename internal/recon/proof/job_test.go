package proof

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A job is a plan with its data.
type job struct {
	sides   [2]*side
	passes  []pass
	key     []condition
	matched bool
	files   map[string]string
}

type side struct {
	name       string
	index      int
	from       string  // as YAML
	declared   []field // as read
	fields     []field // after the rules so far
	records    []record
	rules      []rule
	amount     *term
	currency   *term
	maxRejects int
}

type field struct {
	name string
	valueType
}

type record struct {
	name  string // "17", or "file.csv:17"
	cells map[string]value
	// bad, if the record cannot be read, is its rejects file's row after the name.
	bad []string
}

func (s *side) field(name string) (field, bool) {
	if i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return s.fields[i], true
	}
	return field{}, false
}

// own is a field as the side's rules name it.
func (s *side) own(name string) term {
	f, _ := s.field(name)
	return f.term()
}

// named is a field as passes name it.
func (s *side) named(name string) term {
	f, _ := s.field(name)
	return term{s.name + "." + name, f.valueType, func(p pair) value { return p[s.index].cells[name] }, true}
}

type rule struct {
	verb   string // set, drop, keep, optional, sum, dedupe, or when for a gate
	when   *term
	target string
	value  term
	summed []string
	by     []string
	money  bool // the amount is known here, so a sum refuses rows without one
	then   []rule
}

// set makes a set rule, and notes what it does to the side's fields.
func (s *side) set(name string, v term, when *term) rule {
	switch i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == name }); {
	case i < 0:
		s.fields = append(s.fields, field{name, v.valueType})
	case s.fields[i].kind == v.kind:
		s.fields[i].valueType = wider(s.fields[i].valueType, v.valueType)
	default:
		s.fields[i].valueType = v.valueType
	}
	return rule{verb: "set", target: name, value: v, when: when}
}

func (r rule) String() string {
	s := r.verb
	if r.verb == "set" {
		s += " " + r.target + " = " + r.value.sql
	}
	if r.summed != nil {
		s += " " + strings.Join(r.summed, ", ")
	}
	if r.by != nil {
		s += " by " + strings.Join(r.by, ", ")
	}
	if r.when != nil {
		s += " when " + r.when.sql
	}
	return s
}

type pass struct {
	name     string
	where    []condition
	agree    []condition
	except   []string // not nil for agree: all
	skip     bool
	opposite bool // it compares the amounts with opposite signs
	oneLine  bool // where is written as one condition, joined by and

	many     [2]bool
	groupBy  [2][]term
	subset   int
	converts bool // its sums do not compare the two sides' amounts
	offset   *side
	suggest  bool
}

func (p pass) compares() bool { return !p.suggest && p.offset == nil }

func (p pass) conditions() []condition { return slices.Concat(p.where, p.agree) }

type condition struct {
	term
	summed   bool
	filters  int // 1 if it reads only the left side, 2 if only the right
	equality bool
	// Of an equality.
	operands   [2]term
	nullsEqual bool

	distance *term  // of a tolerance
	shown    []term // its left and right value, where the manual says what they are
}

// equal is an equality of a left and a right term. Empty text is a null key.
func equal(l, r term) condition {
	return condition{term: term{l.sql + " = " + r.sql, truth, func(p pair) value {
		a, b := emptyIsNull(l.eval(p)), emptyIsNull(r.eval(p))
		return a != nil && b != nil && order(a, b) == 0
	}, false}, equality: true, operands: [2]term{l, r}, shown: []term{l, r}}
}

func notDistinct(l, r term) condition {
	c := equal(l, r)
	same := c.term
	c.sql, c.nullsEqual = l.sql+" is not distinct from "+r.sql, true
	c.eval = func(p pair) value {
		return same.holds(p) || emptyIsNull(l.eval(p)) == nil && emptyIsNull(r.eval(p)) == nil
	}
	return c
}

func tolerance(test, gap term, shown ...term) condition {
	return condition{term: test, distance: new(abs(gap)), shown: shown}
}

func (j *job) yaml() string {
	var b strings.Builder
	b.WriteString("sides:\n")
	for _, s := range j.sides {
		fmt.Fprintf(&b, "  %s:\n    from: %s\n    fields: %s\n", s.name, s.from, fieldsYAML(s.declared))
		if s.amount != nil {
			fmt.Fprintf(&b, "    amount: %q\n", s.amount.sql)
		}
		if s.currency != nil {
			fmt.Fprintf(&b, "    currency: %q\n", s.currency.sql)
		}
		if s.maxRejects > 0 {
			fmt.Fprintf(&b, "    max_rejects: %d\n", s.maxRejects)
		}
		if len(s.rules) > 0 {
			b.WriteString("    clean:\n")
			writeRules(&b, s.rules, "      ")
		}
	}
	if j.key != nil {
		fmt.Fprintf(&b, "key: %s\n", conditionsYAML(j.key))
	}
	b.WriteString("match:\n")
	for _, p := range j.passes {
		where := conditionsYAML(p.where)
		if p.oneLine {
			where = strings.ReplaceAll(where, `", "`, " and ")
		}
		fmt.Fprintf(&b, "  - name: %s\n    where: %s\n", p.name, where)
		if p.except != nil {
			fmt.Fprintf(&b, "    agree: all\n    except: [%s]\n", strings.Join(p.except, ", "))
		} else if p.agree != nil {
			fmt.Fprintf(&b, "    agree: %s\n", conditionsYAML(p.agree))
		}
		if p.skip {
			b.WriteString("    ambiguous: skip\n")
		}
		p.writeKind(&b)
	}
	return b.String()
}

func (p pass) writeKind(b *strings.Builder) {
	if word := map[bool]string{false: "one", true: "many"}; p.many != [2]bool{} {
		fmt.Fprintf(b, "    shape: %s-to-%s\n", word[p.many[0]], word[p.many[1]])
	}
	if by := slices.Concat(p.groupBy[:]...); len(by) > 0 {
		fmt.Fprintf(b, "    group_by: %s\n", conditionsYAML(each(by, func(t term) condition { return condition{term: t} })))
	}
	if p.subset > 0 {
		fmt.Fprintf(b, "    subset: %d\n", p.subset)
	}
	if p.offset != nil {
		fmt.Fprintf(b, "    offset: %s\n", p.offset.name)
	}
	if p.suggest {
		b.WriteString("    suggest: true\n")
	}
}

func writeRules(b *strings.Builder, rules []rule, indent string) {
	for _, r := range rules {
		if r.verb == "when" {
			fmt.Fprintf(b, "%s- when: %q\n%s  then:\n", indent, r.when.sql, indent)
			writeRules(b, r.then, indent+"    ")
		} else {
			fmt.Fprintf(b, "%s- %q\n", indent, r)
		}
	}
}

func fieldsYAML(fields []field) string {
	return "{" + strings.Join(each(fields, func(f field) string { return f.name + ": " + f.String() }), ", ") + "}"
}

func conditionsYAML(list []condition) string {
	return "[" + strings.Join(each(list, func(c condition) string { return strconv.Quote(c.sql) }), ", ") + "]"
}

func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func only[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}
