package propose

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

// pass is an entry of a plan's match.
type pass struct {
	Name      string   `yaml:"name"`
	Offset    string   `yaml:"offset,omitempty"`
	Shape     string   `yaml:"shape,omitempty"`
	GroupBy   []string `yaml:"group_by,omitempty"`
	Subset    int      `yaml:"subset,omitempty"`
	Ambiguous string   `yaml:"ambiguous,omitempty"`
	Where     []string `yaml:"where"`
}

const skip = "skip"

func dump(value any) ([]byte, error) {
	return yaml.Dump(value, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
}

func (p pass) spell() (string, error) {
	text, err := dump([]pass{p})
	return string(text), err
}

// frame holds those settings of the user's plan on which its expressions depend.
type frame map[string]any

// readFrame also returns how far the plan's passes are indented.
func readFrame(p *plan.Plan) (f frame, indent int, err error) {
	text, err := os.ReadFile(p.File)
	if err != nil {
		return nil, 0, err
	}
	var settings map[string]yaml.Node
	if err := yaml.Load(text, &settings); err != nil {
		return nil, 0, fmt.Errorf("%s: %w", p.File, err)
	}
	f = frame{}
	for _, key := range []string{"timezone", "cutoff", "lookups", "calendars", "templates"} {
		if node, ok := settings[key]; ok {
			f[key] = expanded(&node)
		}
	}
	if match := settings["match"]; match.Kind == yaml.SequenceNode && match.Style&yaml.FlowStyle == 0 {
		return f, match.Column - 1, nil
	}
	return f, 2, nil
}

// expanded returns a copy without aliases, whose anchors may be in another part of the plan.
func expanded(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return expanded(n.Alias)
	}
	twin := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		twin.Content = append(twin.Content, expanded(child))
	}
	return twin
}

// failedPass is the error of a pass that the plan would refuse, or that fails on some row.
type failedPass struct{ problem string }

func (f failedPass) Error() string { return f.problem }

// try runs a pass on the pool, and returns the rows that it leaves, or nil if it matches none.
func (a *adviser) try(ctx context.Context, p pass) (left *pool, matches int64, err error) {
	original, sides := a.result.Plan, &yaml.Node{Kind: yaml.MappingNode}
	for i, s := range original.Sides {
		var name, settings yaml.Node
		name.SetString(s.Name)
		if err := settings.Encode(a.outline.pooledSide(s, a.pool.paths[i])); err != nil {
			return nil, 0, err
		}
		sides.Content = append(sides.Content, &name, &settings)
	}
	document := maps.Clone(a.frame)
	document["sides"], document["match"] = sides, []pass{p}
	text, err := dump(document)
	if err != nil {
		return nil, 0, err
	}
	trial, err := plan.Parse(original.File, text, original.Args)
	if err != nil {
		return nil, 0, failedPass{fault.In(err)[0].Problem}
	}
	trial.Keys = nil // nobody reads why these rows are breaks
	o := engine.Options{Out: filepath.Join(a.scratch, "trial"), Workers: a.options.Workers, Memory: a.options.Memory}
	s, err := engine.Run(ctx, trial, o)
	if faults := fault.In(err); len(faults) > 0 && faults[0].Cause == nil && ctx.Err() == nil {
		return nil, 0, failedPass{faults[0].Problem}
	}
	if err != nil || s.Passes[0].Matches == 0 {
		return nil, 0, err
	}
	left, err = a.fill([2]int64{s.Sides[s.Left].Breaks, s.Sides[s.Right].Breaks}, func(side int, w *poolWriter) error {
		return w.addBreaks(o.Out, func([]string) bool { return true })
	})
	return left, s.Passes[0].Matches, err
}

// pooledSide describes a side that reads a pool's file, and ends up with the values that cleaning gave.
func (o *outline) pooledSide(s *plan.Side, path string) map[string]any {
	fields, rules := map[string]any{o.optional: map[string]string{"type": "integer", "column": heading(-1)}}, []string{}
	for _, slot := range o.slots[s.Index] {
		f := s.Fields[slot]
		name, read := expr.FieldRef("", f.Name, s.Index, slot, f.Type).String(), f.Type
		switch f.Type.Kind {
		case column.Text:
			rules = append(rules, fmt.Sprintf("set %s = substr(left(%[1]s, -1), 2)", name))
		case column.Boolean, column.Interval:
			read, rules = column.Type{Kind: column.Text}, append(rules, fmt.Sprintf("set %s = cast(%[1]s as %s)", name, f.Type))
		}
		fields[f.Name] = map[string]string{"type": read.String(), "column": heading(slot)}
	}
	literal := strings.NewReplacer("{", "{{", "}", "}}", "[", "[[]", "*", "[*]", "?", "[?]")
	settings := map[string]any{"from": literal.Replace(path), "format": "csv", "separator": ",", "decimal": ".", "fields": fields}
	for key, text := range map[string]string{"amount": s.AmountAt.Text, "currency": s.CurrencyAt.Text} {
		if text != "" {
			settings[key] = text
		}
	}
	if text := s.CurrencyAt.Text; text != "" && s.Currency.Op == expr.Const && !strings.Contains(text, "'") { // YAML took its quotes
		settings["currency"] = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.SingleQuotedStyle, Value: text}
	}
	if len(rules) > 0 {
		settings["clean"] = rules
	}
	return settings
}
