package outside

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// condition holds if any of its tests does.
type condition []test

// test holds if the status is one of some, or else one of success, and each path has one of its values.
type test struct {
	statuses []int
	json     map[string][]string
}

func readCondition(s *task.Source, n *plan.Node, what string) (c condition) {
	const most = 100
	for _, item := range s.List(n, what, most) {
		m := s.Mapping(item, what, "status", "json")
		if m == nil {
			continue
		}
		t := test{json: map[string][]string{}}
		for _, status := range s.List(m.Get("status"), "status", most) {
			t.statuses = append(t.statuses, int(s.Count(status, "status", 200, 599)))
		}
		s.Pairs(m.Get("json"), "json", "{state: [FAILED, KILLED]}", func(path, values *plan.Node) {
			for _, value := range s.List(values, path.Written(), most) {
				t.json[jsonPath(path.Written())] = append(t.json[jsonPath(path.Written())], s.Label(value, "a value"))
			}
		})
		if c = append(c, t); t.statuses == nil && len(t.json) == 0 {
			s.Fail(item, what+" tests nothing", "write it as in {status: 200} or {json: {state: FINISHED}}")
		}
	}
	return c
}

// jsonPath also takes the $. with which JSONPath starts.
func jsonPath(written string) string { return strings.TrimPrefix(strings.TrimSpace(written), "$.") }

// valueAt keeps all the digits of a number.
func valueAt(a *location.Answer, path string) (value string, exists bool) {
	found := gjson.GetBytes(a.Body, path)
	if found.Type == gjson.String {
		return found.Str, true
	}
	return found.Raw, found.Exists()
}

func (c condition) holds(a *location.Answer) bool {
	return slices.ContainsFunc(c, func(t test) bool {
		for path, wanted := range t.json {
			if value, exists := valueAt(a, path); !exists || !slices.ContainsFunc(wanted, func(w string) bool { return strings.EqualFold(w, value) }) {
				return false
			}
		}
		return slices.Contains(t.statuses, a.Status) || t.statuses == nil && a.OK()
	})
}

// describe says what an answer has of all that is tested.
func (c condition) describe(a *location.Answer) string {
	said := map[string]bool{}
	for _, t := range c {
		for path := range t.json {
			if value, exists := valueAt(a, path); exists {
				said[path+" is "+fault.Quote(value)] = true
			} else {
				said["there is no "+path] = true
			}
		}
	}
	return strings.Join(append([]string{fmt.Sprint("the status is ", a.Status)}, slices.Sorted(maps.Keys(said))...), ", ")
}
