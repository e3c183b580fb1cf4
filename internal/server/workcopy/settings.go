package workcopy

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/yamledit"
)

// Shape is how a setting's value is typed into a form.
type Shape string

// The shapes. Lines is a list with an entry on each.
const (
	AsText  Shape = "text"
	AsLines Shape = "lines"
	AsYAML  Shape = "yaml"
)

// shorthands has the key that a value stands for where it is written alone, as in settle: terms.yaml.
var shorthands = map[string]string{
	"schedule": "cron", "arrive": "files", "backup": "to", "reconcile": "plan", "settle": "terms", "notify": "to", "command": "run",
	"from": "table", "to": "files", "incremental": "by",
}

// Document is a flow's file, for a form to show its values.
type Document struct{ root *yaml.Node }

// ReadDocument refuses a text that is not YAML.
func ReadDocument(text string) (Document, error) {
	if _, err := yamledit.Parse(text); err != nil { // which bounds it
		return Document{}, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return Document{}, &fault.Error{Problem: "the text has no value in YAML", Mend: "write one, as in name: value"}
	}
	return Document{document.Content[0]}, nil
}

func (d Document) find(path []string) *yaml.Node {
	n, parent := d.root, ""
	for _, key := range path {
		if n.Kind == yaml.AliasNode {
			n = n.Alias
		}
		if n.Kind == yaml.MappingNode {
			at := 0
			for at < len(n.Content) && n.Content[at].Value != key {
				at += 2
			}
			if at == len(n.Content) {
				return nil
			}
			n = n.Content[at+1]
		} else if shorthands[parent] != key {
			return nil
		}
		parent = key
	}
	return n
}

// Keys returns those of a mapping.
func (d Document) Keys(path ...string) (keys []string) {
	if n := d.find(path); n != nil && n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			keys = append(keys, pair[0].Value)
		}
	}
	return keys
}

// Value returns a setting in the shape that is wanted, or as YAML if it does not fit that.
func (d Document) Value(wanted Shape, path ...string) (string, Shape) {
	n := d.find(path)
	if n != nil && n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	switch {
	case n == nil || n.Kind == yaml.ScalarNode && n.Value == "":
		return "", wanted
	case n.Kind == yaml.ScalarNode && wanted != AsYAML:
		return n.Value, wanted
	case n.Kind == yaml.SequenceNode && wanted == AsLines && !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool {
		return item.Kind != yaml.ScalarNode || item.Value == "" || strings.Contains(item.Value, "\n") || item.Value != strings.TrimSpace(item.Value)
	}):
		var lines []string
		for _, item := range n.Content {
			lines = append(lines, item.Value)
		}
		return strings.Join(lines, "\n"), AsLines
	}
	shown := *n
	// Between braces decimal(18,2) is two entries, which must stay on one line.
	if !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return strings.Count(item.Value, "(") != strings.Count(item.Value, ")") }) {
		shown.Style &^= yaml.FlowStyle
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(&shown) // it has just been parsed
	_ = encoder.Close()
	return strings.TrimSpace(text.String()), AsYAML
}

var bare = regexp.MustCompile(`^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?)$`)

func scalar(text string, quoted bool) json.RawMessage {
	if !quoted && bare.MatchString(text) {
		return json.RawMessage(text)
	}
	return asJSON(text)
}

func asJSON(value any) json.RawMessage {
	text, _ := json.Marshal(value) // it holds only text and JSON
	return text
}

// valueOf reads what was typed.
func valueOf(typed string, shape Shape) (json.RawMessage, error) {
	switch shape {
	case AsYAML:
		d, err := ReadDocument(typed)
		if err != nil {
			return nil, err
		}
		return jsonOf(d.root)
	case AsLines:
		var items []json.RawMessage
		for line := range strings.Lines(typed) {
			if line = strings.TrimSpace(line); line != "" {
				items = append(items, scalar(line, false))
			}
		}
		if len(items) > 1 {
			return asJSON(items), nil
		}
	}
	if typed = strings.TrimSpace(typed); strings.Contains(typed, "\n") {
		typed += "\n"
	}
	return scalar(typed, false), nil
}

// jsonOf keeps the order of keys and the digits of numbers.
func jsonOf(n *yaml.Node) (json.RawMessage, error) {
	switch n.Kind {
	case yaml.ScalarNode:
		return scalar(n.Value, n.Style != 0), nil
	case yaml.AliasNode:
		return nil, &fault.Error{Problem: "a form cannot take an alias (*)", Mend: "change it in the YAML text"}
	}
	brackets, parts := "[]", []string{}
	for i, item := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		}
		value, err := jsonOf(item)
		if err != nil {
			return nil, err
		}
		if parts = append(parts, string(value)); n.Kind == yaml.MappingNode {
			parts[len(parts)-1] = string(asJSON(n.Content[i-1].Value)) + ":" + string(value)
		}
	}
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	return json.RawMessage(brackets[:1] + strings.Join(parts, ",") + brackets[1:]), nil
}

// setting returns the edits that give a path a value, or with nil take it away. A shorthand on the way is kept if it can be, and else spelt out.
func (d Document) setting(path []string, value json.RawMessage) (edits []yamledit.Edit, err error) {
	for i := 1; i < len(path); i++ {
		n, first := d.find(path[:i]), shorthands[path[i-1]]
		if n == nil || first == "" || n.Kind != yaml.SequenceNode && (n.Kind != yaml.ScalarNode || n.Value == "") {
			continue
		}
		if path[i] != first && value == nil {
			return nil, nil
		} else if path[i] == first && i == len(path)-1 && value != nil {
			return []yamledit.Edit{{Op: yamledit.Set, Path: steps(path[:i]...), Value: value}}, nil
		}
		alone, err := jsonOf(n)
		if err != nil {
			return nil, err
		}
		edits = append(edits, yamledit.Edit{Op: yamledit.Set, Path: steps(path[:i]...), Value: asJSON(map[string]json.RawMessage{first: alone})})
		break
	}
	switch {
	case value != nil && len(path) == 1 || value != nil && d.find(path[:1]) == nil:
		return append(edits, yamledit.Edit{Op: yamledit.Set, Path: steps(path...), Value: value, After: d.lastBeforeTasks()}), nil
	case value != nil:
		return append(edits, yamledit.Edit{Op: yamledit.Set, Path: steps(path...), Value: value}), nil
	}
	return append(edits, yamledit.Edit{Op: yamledit.Delete, Path: steps(path...)}), nil
}

// lastBeforeTasks keeps a new setting of the flow from going below them all.
func (d Document) lastBeforeTasks() string {
	keys := d.Keys()
	if at := slices.Index(keys, "tasks"); at > 0 {
		return keys[at-1]
	}
	return ""
}

func steps(keys ...string) (path []any) {
	for _, key := range keys {
		path = append(path, key)
	}
	return path
}
