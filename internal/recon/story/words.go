package story

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
)

func (o *Outcome) label() string { return o.Side + ":" + o.Lines }

// fate says in a few words what became of a record.
func (o *Outcome) fate() string {
	switch {
	case o.State == matched && o.Counterpart == "":
		return fmt.Sprintf("was offset in %s, as one of %s", report.PassLabel(o.Pass), o.label())
	case o.State == matched:
		return fmt.Sprintf("matched %s:%s in %s", o.other, o.Counterpart, report.PassLabel(o.Pass))
	case o.isHeld():
		return "was " + o.Detail
	case o.State == unmatched && o.Counterpart != "":
		return fmt.Sprintf("is a break (%s, counterpart %s:%s)", o.Reason, o.other, o.Counterpart)
	case o.State == unmatched:
		return fmt.Sprintf("is a break (%s)", o.Reason)
	case o.State == dropped:
		return fmt.Sprintf("was dropped by `%s`", o.Rule)
	}
	return "was rejected: " + o.Detail
}

func (c Check) String() string {
	var values []string
	for _, v := range c.Values {
		values = append(values, v.Name+" "+fault.Shorten(text(v.Value), mostText))
	}
	said := c.Condition
	if values != nil {
		said += " (" + strings.Join(values, ", ") + ")"
	}
	if c.Partial {
		said += ", in the rows tested of so large a group"
	}
	return said
}

// word puts a pass's status into words, once the outcomes are known.
func (v *visit) word() {
	p, figures, two := v.told, v.summary.Passes[v.index], len(v.subjects) == 2
	it, fits := "it", "a candidate meets every condition"
	if two {
		it, fits = "them", "they meet every condition"
		if v.Subset != nil && len(p.Groups) > 0 {
			fits += " if " + p.Groups[0].String() + " are taken together"
		}
	}
	switch p.Status {
	case Matched:
		p.Says = "matched " + it
	case Disagreed:
		p.Says = "paired " + it + " on where, but agree fails, so the rows are breaks of each other"
	case AlreadyUsed:
		p.Says = "already used by " + report.PassLabel(v.run.Plan.Passes[v.usedBy.pass()].Name)
	case FilteredOut:
		p.Says = "filtered out"
	case Suggested:
		p.Says = "suggested " + it
	case NotApplicable:
		if p.Says = "pairs only rows of different sides"; v.Offset != nil {
			p.Says = "offsets only rows of " + v.Offset.Name + " against each other"
		} else if v.Suggest {
			p.Says = "looks only at breaks of different sides"
		}
	case Taken:
		p.Says = fits + ", but " + v.whereTheyWent()
	case Ambiguous:
		if p.Says = "ambiguous: " + fits + ", but the rows are not each other's only candidates"; v.Subset != nil {
			p.Says = "ambiguous: more than one subset fits the target"
		}
	case CutShort:
		if p.Says = fits + ", but max_candidates or max_steps cut the search short"; v.Suggest {
			p.Says = fits + ", but the pass lists only the closest for each row"
		}
	case NoFit:
		p.Says = v.wordNoFit(two)
		if v.Subset != nil && figures.OutOfSteps+figures.CutShort > 0 {
			p.Says += "; the pass gave up on " + report.Counted(figures.OutOfSteps+figures.CutShort, "target", "targets") + " at max_steps or max_candidates"
		}
	}
}

func (v *visit) wordNoFit(two bool) string {
	switch {
	case two:
		return report.Counted(int64(len(failed(v.told.Conditions))), "condition fails", "conditions fail")
	case v.candidates > 0:
		return fmt.Sprintf("no subset of up to %d was found to fit, among the %s left", v.Subset.Most, report.Counted(v.candidates, "candidate", "candidates"))
	case len(v.told.Candidates) == 0:
		return "there is no row to compare it with"
	}
	return "no candidate meets every condition"
}

// whereTheyWent names the rows that had gone by the end of the pass.
func (v *visit) whereTheyWent() string {
	var said []string
	for _, o := range v.gone {
		u := v.useOfBreak(o.Reason, o.Detail)
		if o.State == matched {
			u = use(1 + slices.IndexFunc(v.story.Passes, func(p *Pass) bool { return p.Name == o.Pass }))
		}
		sentence := o.label() + " " + o.fate()
		switch {
		case o.State == dropped:
			u = leftOver
		case u == held:
		case o.State != matched && u != 0:
			sentence = fmt.Sprintf("%s paired with %s:%s in %s", o.label(), o.other, o.Counterpart, report.PassLabel(v.story.Passes[u.pass()].Name))
		case o.Counterpart != "":
			sentence = fmt.Sprintf("%s went to %s:%s in %s", o.label(), o.other, o.Counterpart, report.PassLabel(o.Pass))
		}
		if v.hasGone(u) && !slices.Contains(said, sentence) {
			said = append(said, sentence)
		}
	}
	return strings.Join(said, ", and ")
}

// answer says whether two records matched, and if not, the chief reason.
func (t *teller) answer(a, b *subject) string {
	both := a.label() + " and " + b.label()
	switch o := a.Outcome; {
	case o.row == b.Outcome.row && o.State == matched && (a.side != b.side || o.Counterpart == "" && (a.order != b.order || a.order == 0)):
		return fmt.Sprintf("%s did match, in %s.", both, report.PassLabel(o.Pass))
	case o.row == b.Outcome.row:
		return fmt.Sprintf("%s stand together, in %s, which %s.", both, o.label(), o.fate())
	}
	no := both + " did not match"
	for _, s := range t.subjects {
		if t.leftEarly(s) {
			return fmt.Sprintf("%s: %s %s, and so reached no pass.", no, s.label(), s.Outcome.fate())
		}
	}
	if len(t.story.Changed) > 0 {
		return no + "."
	}
	var nearest *Pass
	var aside string
	for i, p := range t.story.Passes {
		switch {
		case p.Status == Suggested && aside == "":
			aside = fmt.Sprintf(" P%s only suggests them.", report.PassLabel(p.Name)[1:])
		case p.Status == NotApplicable || t.run.Plan.Passes[i].Suggest: // neither could have matched them
		case nearest == nil || len(failed(p.Conditions)) < len(failed(nearest.Conditions)) || p.Status == Disagreed:
			nearest = p
		}
	}
	return fmt.Sprintf("%s: %s.%s", no, whyNot(nearest), aside)
}

// whyNot says what kept a pass from matching two records.
func whyNot(nearest *Pass) string {
	if nearest == nil {
		return "no pass could pair them"
	}
	var failing []string
	for _, c := range nearest.Conditions {
		if !c.Met && (!c.Agree || nearest.Status == Disagreed) {
			failing = append(failing, c.String())
		}
	}
	switch label := report.PassLabel(nearest.Name); nearest.Status {
	case NoFit:
		return fmt.Sprintf("they come nearest in %s, but fail %s", label, strings.Join(failing, " and "))
	case Disagreed:
		return fmt.Sprintf("%s paired them, but they fail to agree on %s", label, strings.Join(failing, " and "))
	default:
		return fmt.Sprintf("in %s, %s", label, nearest.Says)
	}
}
