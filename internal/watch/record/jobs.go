package record

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/spec"
	"github.com/tieout/tieout/internal/wire"
)

// Jobs has a digest of how a file words each job and input that can find something, by name. Comments and layout play no part.
type Jobs map[string]string

// JobsOf reads a file.
func JobsOf(w *spec.Watch) Jobs {
	jobs := Jobs{}
	add := func(name string, nodes ...*plan.Node) {
		var content []byte
		for _, n := range append(nodes, w.Root.Get("timezone"), w.Root.Get("cutoff"), w.Root.Get("templates")) {
			content = n.AppendContent(content)
		}
		content = appendNamed(w, content)
		text := slices.Clone(content)
		for _, given := range slices.Sorted(maps.Keys(w.Args.Set)) {
			if bytes.Contains(content, []byte("{"+given+"}")) || bytes.Contains(content, []byte(":"+given)) {
				text = wire.AppendText(wire.AppendText(text, given), w.Args.Set[given])
			}
		}
		jobs[name] = digest.Of(text)[:16]
	}
	if w.Sides[0] != "" {
		add("plan", w.Root.Get("sides"), w.Root.Get("match"), w.Root.Get("key"), w.Root.Get("window"))
	}
	for key, kind := range map[string]string{"invariants": "invariant/", "wide": "wide/", "metrics": "metric/", "inputs": "input/"} {
		w.Each(key, "NAME: …", func(name string, _, value *plan.Node) { add(kind+name, value) })
	}
	return jobs
}

// appendNamed adds the lookups and calendars whose names a wording has.
func appendNamed(w *spec.Watch, content []byte) []byte {
	for _, key := range []string{"lookups", "calendars"} {
		words := bytes.ToLower(content)
		for name, value := range w.Root.Get(key).Entries() {
			if bytes.Contains(words, []byte(strings.ToLower(name))) {
				content = value.AppendContent(wire.AppendText(content, name))
			}
		}
	}
	return content
}

// Differing names the jobs that only one of the two has, or that they word differently.
func (j Jobs) Differing(other Jobs) []string {
	differing := maps.Clone(j)
	if differing == nil {
		differing = Jobs{}
	}
	maps.Copy(differing, other)
	maps.DeleteFunc(differing, func(name, _ string) bool { return j[name] == other[name] })
	return slices.Sorted(maps.Keys(differing))
}

// checksMore reports whether they look for anything that the earlier ones did not.
func (j Jobs) checksMore(earlier Jobs) bool {
	return slices.ContainsFunc(j.Differing(earlier), func(name string) bool {
		return j[name] != "" && (name == "plan" || strings.HasPrefix(name, "invariant/"))
	})
}
