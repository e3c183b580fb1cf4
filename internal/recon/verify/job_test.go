package verify_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/verify"
	"github.com/tieout/tieout/summary"
)

// job is testdata/job.txtar in a folder of its own, with its result in out.
type job struct {
	*testing.T
	dir      string
	workbook bool
}

func newJob(t *testing.T) job {
	j := job{T: t, dir: t.TempDir()}
	archive, err := txtar.ParseFile("testdata/job.txtar")
	j.must(err)
	for _, f := range archive.Files {
		j.write(f.Name, string(f.Data))
	}
	return j
}

func (j job) must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

func (j job) path(name string) string { return filepath.Join(j.dir, name) }

func (j job) write(name, content string) { j.must(os.WriteFile(j.path(name), []byte(content), 0o644)) }

func (j job) read(name string) string {
	content, err := os.ReadFile(j.path(name))
	j.must(err)
	return string(content)
}

// edit replaces the first of some text, given as pairs of old and new, and returns what undoes that.
func (j job) edit(name string, pairs ...string) (undo func()) {
	j.Helper()
	before := j.read(name)
	after := before
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(after, pairs[i]) {
			j.Fatalf("%s lacks %q:\n%s", name, pairs[i], after)
		}
		after = strings.Replace(after, pairs[i], pairs[i+1], 1)
	}
	j.write(name, after)
	return func() { j.write(name, before) }
}

func (j job) run() *summary.Summary {
	j.Helper()
	p, err := plan.Load(j.path("plan.yaml"), plan.Args{})
	j.must(err)
	s, err := engine.Run(j.Context(), p, engine.Options{Out: j.path("out"), Workers: 1, Matched: true, Workbook: j.workbook})
	j.must(err)
	return s
}

// reseal does what a forger would: it makes new digests of the plan and the result's files, and a new seal.
func (j job) reseal(change func(s *summary.Summary)) {
	j.Helper()
	s, err := result.ReadSummary(j.path("out"))
	j.must(err)
	if change != nil {
		change(s)
	}
	s.Plan.Digest = digest.Of([]byte(j.read("plan.yaml")))
	for name := range s.Run.Digests {
		s.Run.Digests[name] = digest.Of([]byte(j.read("out/" + name)))
	}
	text, err := result.Seal(s)
	j.must(err)
	j.write("out/summary.json", string(text))
}

// findings verifies the result, and returns what is wrong, one to a line.
func (j job) findings(o replay.Options) string {
	j.Helper()
	v, err := verify.Check(j.Context(), j.path("out"), verify.Options{Options: o})
	j.must(err)
	if v.Verified != (len(v.Findings) == 0) {
		j.Fatalf("verified is %v, with the findings %v", v.Verified, v.Findings)
	}
	return strings.ReplaceAll(filepath.ToSlash(v.Findings.Error()), filepath.ToSlash(j.dir)+"/", "")
}

var plain, cramped = replay.Options{Workers: 1}, replay.Options{Workers: 3, Cramped: true}

// finds requires a finding, and the same findings whatever the workers and memory.
func (j job) finds(want string) {
	j.Helper()
	got := j.findings(plain)
	if !strings.Contains(got, want) || (got == "") != (want == "") {
		j.Errorf("the findings are\n%s\nwant\n%s", got, want)
	}
	if again := j.findings(cramped); again != got {
		j.Errorf("with little memory the findings are\n%s\nand were\n%s", again, got)
	}
}
