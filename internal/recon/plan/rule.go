package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// ruleWords are the words that start a rule.
var ruleWords = []string{"set", "drop", "keep", "optional", "sum", "dedupe"}

var ruleExamples = map[string]string{
	"set":      "set total = price * qty",
	"drop":     "drop when status = 'void'",
	"keep":     "keep when status = 'paid'",
	"optional": "optional when paid = 0",
	"sum":      "sum total, qty by order_no",
	"dedupe":   "dedupe by entry_no",
}

// written is a cleaning rule that has been parsed but not yet checked.
type written struct {
	kind                RuleKind
	target, value, when *expr.Expr
	summed, by          []*expr.Expr
}

// ruleParser keeps its first error, and reads nothing after it.
type ruleParser struct {
	*expr.Parser
	text string
	word string // that starts the rule
	err  *expr.Error
}

// parseRule returns as much as it could read even with an error, above all the
// field that the rule was meant to set.
func parseRule(text string) (w written, _ *expr.Error) {
	p := &ruleParser{Parser: expr.NewParser(text), text: text}
	for _, word := range ruleWords {
		if p.Keyword(word) {
			p.word = word
			break
		}
	}
	switch p.word {
	case "set":
		w.kind, w.target = Set, p.field()
		p.need(p.Symbol("="), "=")
		w.value = p.expression()
		if p.err == nil && p.Keyword("when") {
			w.when = p.expression()
		} else if word := p.nextWord(); p.err == nil && (word == "if" || word == "where" || nearest(word, []string{"when"}) != "") {
			p.need(false, "when")
		}
	case "drop":
		w.kind, w.when = Drop, p.condition()
	case "keep":
		w.kind, w.when = Keep, p.condition()
	case "optional":
		w.kind, w.when = Optional, p.condition()
	case "sum":
		w.kind = Sum
		if ahead := *p.Parser; ahead.Keyword("by") && !ahead.Symbol(",") && !ahead.Keyword("by") {
			p.fail("the fields to add up are missing", p.example())
		}
		w.summed = p.fields()
		w.by = p.keys()
	case "dedupe":
		w.kind, w.by = Dedupe, p.keys()
	default:
		return p.unknown()
	}
	if p.err == nil {
		p.err = p.End()
		if p.err != nil && w.by != nil {
			p.err.Mend = "list only fields, with commas between them; for a condition, put the rule under when: and then:"
		}
		if p.err != nil && w.kind == Set && p.Symbol(",") {
			if _, _, err := p.Name(); err == nil && (p.Symbol("=") || p.Symbol(".")) {
				p.err.Mend = "write one field per set, each in a rule of its own"
			}
		}
	}
	return w, p.err
}

// unknown explains a rule that starts with none of the words.
func (p *ruleParser) unknown() (w written, _ *expr.Error) {
	if _, err := expr.NewParser(p.text).Expr(); err != nil && p.nextWord() == "" {
		return w, err
	}
	word, start := p.nextWord(), p.Offset()
	mend := cmp.Or(fault.DidYouMean(word, ruleWords), "a rule starts with "+series(ruleWords, "or"))
	if word == "when" {
		mend = "start a group with when: and put its rules under then:, or move the condition to the end of the rule"
	}
	// Either "sett total = …" or "total = …".
	for i := range 2 {
		if field := p.field(); field != nil && p.Symbol("=") {
			if w.target = field; i == 0 {
				mend = "to change a field, start the rule with set"
			}
			break
		}
	}
	problem := "this is not a cleaning rule"
	if word != "" {
		problem = "no rule starts with " + fault.Quote(word)
	}
	return w, &expr.Error{Offset: start, Problem: problem, Mend: mend}
}

var leadingWord = regexp.MustCompile(`^[\pL_][\pL\pN\pM_]*`)

func (p *ruleParser) nextWord() string {
	return strings.ToLower(leadingWord.FindString(p.text[p.Offset():]))
}

func (p *ruleParser) example() string { return "write it like " + excerpt(ruleExamples[p.word]) }

func (p *ruleParser) fail(problem, mend string) {
	if p.err == nil {
		p.err = &expr.Error{Offset: p.Offset(), Problem: problem, Mend: mend}
	}
}

func (p *ruleParser) need(found bool, wanted string) {
	if found || p.err != nil {
		return
	}
	problem, mend := fmt.Sprintf("expected %q", wanted), p.example()
	if word := p.nextWord(); word != "" {
		problem += ", but found " + fault.Quote(word)
		if wanted == "when" && (word == "if" || word == "where" || nearest(word, []string{wanted}) != "") {
			mend = `did you mean "when"?`
		}
	}
	p.fail(problem, mend)
}

func (p *ruleParser) expression() (e *expr.Expr) {
	if p.err == nil {
		e, p.err = p.Expr()
	}
	return e
}

func (p *ruleParser) condition() *expr.Expr {
	p.need(p.Keyword("when"), "when")
	return p.expression()
}

// field reads a name, which may have its side before it.
func (p *ruleParser) field() *expr.Expr {
	if p.err != nil {
		return nil
	}
	f := &expr.Expr{Op: expr.Field}
	if f.Name, f.Start, p.err = p.Name(); p.err == nil && p.Symbol(".") {
		f.Qualifier = f.Name
		f.Name, _, p.err = p.Name()
	}
	if p.err != nil {
		p.err.Mend = cmp.Or(p.err.Mend, p.example())
		return nil
	}
	f.End = p.Offset()
	return f
}

func (p *ruleParser) fields() (fields []*expr.Expr) {
	for more := true; more && p.err == nil; more = p.Symbol(",") {
		fields = append(fields, p.field())
	}
	if ahead := *p.Parser; ahead.Symbol("(") || ahead.Symbol("+") || ahead.Symbol("-") || ahead.Symbol("*") || ahead.Symbol("||") {
		p.fail(p.word+" takes fields, not expressions", "set a field to the expression in an earlier rule, and name that field here")
	}
	return fields
}

func (p *ruleParser) keys() []*expr.Expr {
	p.need(p.Keyword("by"), "by")
	return p.fields()
}
