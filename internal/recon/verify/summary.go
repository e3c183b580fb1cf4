package verify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/summary"
)

// checkSummary compares the summary, value by value, with the one that the rows call for.
func (a *audit) checkSummary(text []byte) {
	written, twice := flatten(text)
	wrong := func(path, problem string, args ...any) {
		near := path
		for written[near] == (value{}) && near != "" {
			near = near[:max(0, strings.LastIndexAny(near, ".["))]
		}
		a.findings.note(inSummary, a.at(summary.FileName, lineAt(text, written[near].offset)), "%s %s", strings.TrimPrefix(path, "."), fmt.Sprintf(problem, args...))
	}
	for _, path := range twice {
		wrong(path, "is given twice")
	}
	said, want := valuesOf(a.Summary), valuesOf(a.expected())
	paths := maps.Clone(said)
	maps.Copy(paths, want)
	for path := range paths {
		// Go reads "Read" for "read", and a person would not, so the text itself must be right too.
		for _, got := range [...]string{said[path].text, cmp.Or(written[path].text, said[path].text)} {
			if got != want[path].text {
				wrong(path, "is %s, and should be %s", fault.Shorten(cmp.Or(got, "empty"), 120), fault.Shorten(cmp.Or(want[path].text, "empty"), 120))
			}
		}
	}
}

// value is a number, a string or a truth value, and where it ends. A null, a list or an object has no text.
type value struct {
	text   string
	offset int
}

func valuesOf(s *summary.Summary) map[string]value {
	text, _ := json.Marshal(s) // a summary has nothing that JSON cannot hold
	values, _ := flatten(text)
	return values
}

// flatten returns the values in sound JSON by their paths, such as .passes[0].matches, and any path that has two.
func flatten(text []byte) (values map[string]value, twice []string) {
	values = map[string]value{}
	in := json.NewDecoder(bytes.NewReader(text))
	in.UseNumber()
	var walk func(path string)
	walk = func(path string) {
		token, _ := in.Token()
		v := value{offset: int(in.InputOffset())}
		switch token := token.(type) {
		case string:
			v.text = strconv.Quote(token)
		case json.Number, bool:
			v.text = fmt.Sprint(token)
		case json.Delim:
			for i := 0; in.More(); i++ {
				if token == '[' {
					walk(fmt.Sprintf("%s[%d]", path, i))
				} else if key, _ := in.Token(); strings.ContainsAny(key.(string), `.["`) {
					walk(fmt.Sprintf("%s.%q", path, key))
				} else {
					walk(fmt.Sprintf("%s.%s", path, key))
				}
			}
			_, _ = in.Token()
		}
		if _, known := values[path]; known {
			twice = append(twice, path)
		}
		values[path] = v
	}
	walk("")
	return values, twice
}
