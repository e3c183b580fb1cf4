package connect

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// readConnections returns the text of the connections file, and where it is or would be.
func (r *Resolver) readConnections() (text []byte, path string, err error) {
	path = cmp.Or(r.Connections, os.Getenv("TIEOUT_CONNECTIONS"))
	optional := path == ""
	if optional {
		dir, err := os.UserConfigDir()
		if err != nil {
			return nil, "", nil // no home, as under some schedulers
		}
		path = filepath.Join(dir, "tieout", "connections.yaml")
	}
	text, err = os.ReadFile(path)
	switch {
	case optional && errors.Is(err, fs.ErrNotExist):
		return nil, path, nil
	case err != nil:
		return nil, path, &fault.Error{
			Place: fault.Place{File: path}, Problem: "cannot read the connections file: " + disk.Cause(err).Error(),
			Mend: "check --connections or TIEOUT_CONNECTIONS", Cause: err,
		}
	}
	return text, path, nil
}

// connectionsFile is the path of a file being parsed.
type connectionsFile string

func (f connectionsFile) place(n *yaml.Node) fault.Place {
	return fault.Place{File: string(f), Line: int64(n.Line), Column: n.Column}
}

func (f connectionsFile) parse(text []byte) ([]*entry, error) {
	var doc yaml.Node
	if err := yaml.Load(text, &doc); err != nil {
		if blank.Match(text) {
			return nil, nil
		}
		// The parser's words can quote a password, so only its place is passed on.
		place := fault.Place{File: string(f)}
		if e, ok := errors.AsType[*yaml.LoadError](err); ok {
			place.Line, place.Column = int64(e.Mark.Line), e.Mark.Column
		}
		return nil, &fault.Error{
			Place: place, Problem: "the connections file is not one YAML document",
			Mend: `check the indentation, and put quotes round a password, and round "${NAME}" inside { }`,
		}
	}
	if len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
		return nil, nil
	}
	top := doc.Content[0]
	if top.Kind != yaml.MappingNode {
		return nil, &fault.Error{Place: f.place(top), Problem: "the connections file is not a mapping of names", Mend: "write each as in bank: {url: sftp://host/folder}"}
	}
	var entries []*entry
	taken := map[string]bool{}
	for pair := range slices.Chunk(top.Content, 2) {
		e, err := f.entry(pair[0], target(pair[1]))
		if err != nil {
			return nil, err
		}
		if taken[variableFor(e.name)] {
			return nil, e.fail(value{place: f.place(pair[0])}, "the name is used twice", "rename one")
		}
		entries, taken[variableFor(e.name)] = append(entries, e), true
	}
	return entries, nil
}

func (f connectionsFile) entry(name, body *yaml.Node) (*entry, error) {
	e := &entry{name: name.Value, dir: filepath.Dir(string(f))}
	switch body.Kind {
	case yaml.ScalarNode:
		e.url = value{"url", body.Value, f.place(body)}
	case yaml.MappingNode:
		seen := map[string]bool{}
		for pair := range slices.Chunk(body.Content, 2) {
			if err := f.readSetting(e, pair[0], target(pair[1]), seen); err != nil {
				return nil, err
			}
		}
	}
	if e.url.text == "" {
		return nil, e.fail(value{place: f.place(name)}, "it has no url", "add one, as in url: sftp://host/folder")
	}
	return e, nil
}

func (f connectionsFile) readSetting(e *entry, key, n *yaml.Node, seen map[string]bool) error {
	v := value{key.Value, n.Value, f.place(key)}
	if _, known := settingNamed(v.key); !known && v.key != "url" {
		return e.unknown(v)
	}
	if seen[v.key] {
		return e.fail(v, v.key+" is given twice", "remove one")
	}
	seen[v.key] = true
	nested := slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return target(item).Kind != yaml.ScalarNode })
	switch {
	case n.Style&yaml.TaggedStyle != 0, n.Kind == yaml.ScalarNode && n.Value == "":
		// Unquoted, a password that starts with !, & or # reads as nothing.
		return e.fail(v, v.key+" has no value", "remove it, or put the value in quotes")
	case n.Kind == yaml.ScalarNode && v.key == "url":
		e.url = v
	case n.Kind == yaml.ScalarNode:
		e.values = append(e.values, v)
	case n.Kind == yaml.SequenceNode && (v.key == "host_key" || v.key == "brokers") && !nested:
		for _, item := range n.Content {
			e.values = append(e.values, value{v.key, target(item).Value, f.place(item)})
		}
	case n.Kind == yaml.MappingNode && (v.key == "headers" || v.key == "query") && !nested:
		for pair := range slices.Chunk(n.Content, 2) {
			e.values = append(e.values, value{v.key, pair[0].Value + ":" + target(pair[1]).Value, f.place(pair[0])})
		}
	default:
		return e.fail(v, v.key+" must be plain text", "put the value in quotes")
	}
	return nil
}

func target(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

var blank = regexp.MustCompile(`^(\s|#.*)*$`)
