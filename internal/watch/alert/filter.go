package alert

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/job"
)

// The kinds of notice.
const (
	stalled = "stalled"
	trouble = "trouble"
	test    = "test"
)

// topics are what only: may name, by the words that people use.
var topics = map[string]string{
	"break": string(job.Break), "breaks": string(job.Break), "violation": string(job.Violation), "violations": string(job.Violation),
	"quarantined": string(job.Quarantined), "quarantine": string(job.Quarantined), stalled: stalled, "stalls": stalled, trouble: trouble, "troubles": trouble,
}

// filter says what a channel hears of. An empty list is everything.
type filter struct {
	only, subjects []string
	cleared        bool
}

func (f *filter) wantsKind(kind string) bool { return f.only == nil || slices.Contains(f.only, kind) }

func (f *filter) wants(found *job.Finding) bool {
	return (f.cleared || !found.Ended) && f.wantsKind(string(found.Kind)) &&
		(f.subjects == nil || slices.ContainsFunc(f.subjects, func(pattern string) bool { return names(pattern, found.Subject) }))
}

// names lets bank stand for input/bank too.
func names(pattern, subject string) bool {
	subject = strings.ToLower(subject)
	whole, _ := path.Match(pattern, subject) // a bad pattern names nothing, and is refused for that
	last, _ := path.Match(pattern, path.Base(subject))
	return whole || last || pattern == subject
}

func (l loader) readFilter() {
	const most = 1000
	f := &l.c.filter
	for _, n := range l.List(l.m.Get("only"), "only", most) {
		word := l.Label(n, "an entry of only")
		if f.only = append(f.only, topics[strings.ToLower(word)]); word != "" && f.only[len(f.only)-1] == "" {
			l.Fail(n, "only cannot have "+fault.Quote(word), "list some of breaks, violations, quarantined, stalled and trouble")
		}
	}
	for _, n := range l.List(l.m.Get("subjects"), "subjects", most) {
		pattern, known := strings.ToLower(l.Label(n, "an entry of subjects")), l.subjects()
		if f.subjects = append(f.subjects, pattern); pattern != "" && !slices.ContainsFunc(known, func(subject string) bool { return names(pattern, subject) }) {
			l.Fail(n, "no finding can have the subject "+fault.Quote(pattern), cmp.Or(fault.DidYouMean(pattern, known), "name a side, an invariant, an input, a wide table or a metric"))
		}
	}
	word := l.Choice(l.m.Get("cleared"), "cleared", "true", "false", "yes", "no")
	f.cleared = word == "true" || word == "yes"
}

// subjects lists those that the file's findings may have.
func (l loader) subjects() []string {
	known := []string{"plan"}
	for key, prefix := range map[string]string{"sides": "", "invariants": "invariant/", "wide": "wide/", "metrics": "metric/"} {
		if n := l.Root.Get(key); n != nil && n.IsMapping() {
			l.Pairs(n, key, "", func(name, _ *plan.Node) { known = append(known, l.Label(name, key), prefix+l.Label(name, key)) })
		}
	}
	for _, in := range l.Inputs {
		known = append(known, "input/"+in.Name)
	}
	slices.Sort(known)
	return slices.Compact(known)
}
