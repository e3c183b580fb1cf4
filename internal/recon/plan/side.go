package plan

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

var (
	textType    = column.Type{Kind: column.Text}
	booleanType = column.Type{Kind: column.Boolean}
)

var sideKeys = slices.Concat([]string{"from", "fields", "amount", "currency", "clean", "show", "max_rejects", "continues", "live", "time"},
	slices.DeleteFunc(slices.Clone(sourceKeys), func(key string) bool { return key == "from" || key == "fields" }))

// readSides always leaves two scopes behind. One that could not be read is open.
func (l *loader) readSides(n *node) {
	var entries []entry
	switch {
	case absent(n):
	case n.kind != mappingNode:
		l.fail(l.place(n), "sides must be a mapping, but this is "+n.describe(), "give each side a name, and put its from: and fields: under it")
	case len(n.entries) != 2:
		at := n
		if len(n.entries) > 2 {
			at = n.entries[2].key
		}
		l.fail(l.place(at), fmt.Sprintf("a plan compares exactly two sides, but this one has %d", len(n.entries)),
			"name the left side and then the right, equally indented; to read several files as one side, list them under its from:")
		entries = n.entries[:min(2, len(n.entries))]
	default:
		entries = n.entries
	}
	for i := range l.sides {
		l.sides[i] = &sideScope{loader: l, side: &Side{Index: i}, slots: map[string]int{}, folded: map[string]int{}, open: i >= len(entries)}
	}
	l.sidesKnown = len(entries) == 2 && len(n.entries) == 2
	for i, e := range entries {
		l.sides[i].side.Name = e.key.text
		l.checkSideName(e.key)
	}
	if len(entries) == 2 && strings.EqualFold(norm.NFC.String(entries[0].key.text), norm.NFC.String(entries[1].key.text)) {
		l.fail(l.place(entries[1].key), fmt.Sprintf("the sides %s and %s would share their result files on a disk that ignores case",
			fault.Quote(entries[0].key.text), fault.Quote(entries[1].key.text)), "rename one of them")
	}
	for i, e := range entries {
		l.sides[i].read(e)
	}
}

// checkSideName makes sure that breaks-<side>.csv is a file's name.
func (l *loader) checkSideName(key *node) {
	const longest = 200 // bytes; most disks allow 255
	switch name := key.text; {
	case key.empty():
		l.fail(l.place(key), "a side needs a name", "call it after its books, such as bank or ledger")
	case len(name) > longest:
		l.fail(l.place(key), fmt.Sprintf("the side's name %s is too long for a file's name", fault.Quote(name)), fmt.Sprintf("keep it within %d bytes", longest))
	case strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, invisible):
		l.fail(l.place(key), fmt.Sprintf("the side's name %s cannot be part of a file's name", fault.Quote(name)), "leave out slashes and control characters")
	}
}

func (s *sideScope) read(e entry) {
	m := s.mapping(e.value, "the side "+fault.Quote(e.key.text), sideKeys...)
	if m == nil {
		s.open = true
		return
	}
	m.at = e.key.at
	s.readSources(m)
	// A key that nobody knows may hold the fields or the rules.
	s.open = s.open || m.hides || m.get("clean") != nil && absent(m.get("clean"))
	s.side.MaxRejects = s.count(m.get("max_rejects"), "max_rejects", 0, math.MaxInt64, 0)
	for i := range s.side.Sources {
		s.side.Sources[i].Options.OfferRejects = s.side.MaxRejects == 0
	}
	s.amount, s.currency = s.money(m.get("amount"), "amount"), s.money(m.get("currency"), "currency")
	s.time = s.money(m.get("time"), "time")
	s.cleaning = true
	s.side.Rules = s.rules(s.list(m.get("clean")), nil)
	s.cleaning = false
	s.readTime(false)

	if n := s.amount.node; n != nil {
		s.side.AmountAt = s.origin(n)
		e, errs := s.checkAmount()
		s.report(n, errs...)
		s.side.Amount = e
	}
	if n := s.currency.node; n != nil {
		s.side.CurrencyAt = s.origin(n)
		e, errs := s.checkCurrency()
		s.report(n, errs...)
		s.side.Currency = e
	}
	if !s.open {
		s.checkSums()
	}
	if c := s.side.Currency; c != nil && c.Op == expr.Const {
		for _, rule := range s.dropping {
			rule.Currency = c
		}
	}
	s.readShown(m.get("show"))
	s.side.Continues = s.readLinks(m.get("continues"))
}

// formula is a side's amount or currency. It is checked wherever a rule needs
// it, because its fields come into being, and change type, rule by rule.
type formula struct {
	node   *node
	parsed *expr.Expr // nil if the text can only be the name of a field
	syntax *expr.Error
	names  map[string]bool // the fields that it may read
	fresh  bool
	now    *expr.Expr
}

func (s *sideScope) money(n *node, key string) formula {
	text := s.text(n, key)
	if text == "" {
		return formula{}
	}
	f := formula{node: n, names: map[string]bool{strings.TrimSpace(text): true}}
	if f.parsed, f.syntax = expr.Parse(text); f.syntax == nil {
		f.parsed.Walk(func(e *expr.Expr) {
			if e.Op == expr.Field {
				f.names[e.Name] = true
			}
		})
	}
	return f
}

// asItStands returns a formula over the fields as they are now, or nil.
func (f *formula) asItStands(check func() (*expr.Expr, []*expr.Error)) *expr.Expr {
	if f.node != nil && !f.fresh {
		f.now, _ = check() // the check at the end of cleaning reports errors
		f.fresh = true
	}
	return f.now
}

func (f *formula) fieldChanged(name string) { f.fresh = f.fresh && !f.names[name] }

// tree allows for YAML having taken the quotes off amount: "Net Amount".
func (s *sideScope) tree(f *formula) (*expr.Expr, *expr.Error) {
	name := strings.TrimSpace(f.node.text)
	if _, ok := s.slots[name]; ok {
		return &expr.Expr{Op: expr.Field, Name: name, End: len(f.node.text)}, nil
	}
	return f.parsed, f.syntax
}

func (s *sideScope) checkAmount() (*expr.Expr, []*expr.Error) {
	tree, err := s.tree(&s.amount)
	if err != nil {
		return nil, []*expr.Error{err}
	}
	s.unsure = false
	e, errs := expr.Check(tree, s)
	switch {
	case len(errs) > 0:
		return nil, errs
	case e.Type.Kind == column.None && s.unsure:
		if len(fieldsRead(e)) == 0 {
			return nil, nil
		}
	case !e.Type.IsNumber():
		return nil, []*expr.Error{{Problem: fmt.Sprintf("the amount must be a number, but this is %s", e.Type), Mend: "declare its field as decimal(2), or cast it"}}
	}
	return e, nil
}

var currencyCode = regexp.MustCompile(`^([A-Z][A-Z0-9]{2,5}|[a-z]{3})$`)

func (s *sideScope) checkCurrency() (*expr.Expr, []*expr.Error) {
	n := s.currency.node
	// YAML takes the quotes off currency: 'EUR' too.
	code := n.text
	if _, isField := s.folded[strings.ToLower(code)]; !isField && currencyCode.MatchString(code) {
		switch {
		case s.cleaning:
			return nil, nil // a later rule may yet create a field of that name
		case n.style == singleQuoted || n.style == doubleQuoted && code == strings.ToUpper(code):
			return expr.Constant(column.Value{Text: strings.ToUpper(code)}, textType), nil
		case code == strings.ToUpper(code) && !s.open:
			return nil, []*expr.Error{{Problem: fmt.Sprintf("%s has no field %s", s.side.Name, fault.Quote(code)), Mend: fmt.Sprintf("if every row is in %s, quote it: currency: '%[1]s'", code)}}
		}
	}
	tree, err := s.tree(&s.currency)
	if err != nil {
		return nil, []*expr.Error{err}
	}
	e, errs := checkAs(tree, s, textType, "the currency must be text", "declare its field as text, or cast it")
	if len(errs) > 0 {
		return nil, errs
	}
	if e, err = expr.BuildCall("upper", e); err != nil {
		return nil, []*expr.Error{err}
	}
	return e, nil
}
