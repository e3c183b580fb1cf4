package verify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

// checkFolder holds the summary to its seal, and the other files to the summary, whose text it returns.
func (a *audit) checkFolder(ctx context.Context, o Options, v *Verdict) ([]byte, error) {
	entries, err := os.ReadDir(a.dir)
	a.files = map[string]bool{}
	for _, e := range entries {
		info, err := os.Stat(a.at(e.Name(), 0).File)
		if err == nil && info.Mode().IsRegular() {
			a.files[e.Name()] = false
		} else {
			a.findings.note(inFolder, a.at(e.Name(), 0), "this is not a file, and a run writes only files")
		}
	}
	if !a.has(summary.FileName) && !a.has(matchesName) {
		a.findings.found[inFolder] = nil
		e := &fault.Error{Place: fault.Place{File: a.dir}, Problem: "there is no result here", Mend: "name a folder that tieout run wrote", Cause: err}
		if err != nil {
			e.Problem += ": " + disk.Cause(err).Error()
		}
		return nil, e
	}
	s, text, err := a.checkSeal(o.Seal)
	if err != nil {
		return nil, err
	}
	v.Seal, v.SealGiven = s.Run.Seal, o.Seal != ""

	sealed := append(slices.Sorted(maps.Keys(s.Run.Digests)), summary.FileName)
	for name := range a.files {
		if !slices.Contains(sealed, name) {
			a.findings.note(inFolder, a.at(name, 0), "this file has been added since the run")
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(sealed)), slices.Sorted(slices.Values(s.Files))) {
		a.findings.note(inFolder, a.at(summary.FileName, 0), "files does not list the same files as run.digests")
	}
	var group errgroup.Group
	group.SetLimit(cmp.Or(o.Workers, runtime.GOMAXPROCS(0)))
	for name, want := range s.Run.Digests {
		if a.require(name) {
			group.Go(func() error { return a.checkDigest(ctx, name, want) })
		}
	}
	return text, group.Wait()
}

func (a *audit) has(name string) bool {
	_, ok := a.files[name]
	return ok
}

// require reports whether the result has a file, and notes it if not.
func (a *audit) require(name string) bool {
	if !a.has(name) {
		a.findings.note(inFolder, a.at(name, 0), "this file of the result is missing")
	}
	return a.has(name)
}

func (a *audit) checkSeal(given string) (s *summary.Summary, text []byte, err error) {
	if !a.require(summary.FileName) {
		return nil, nil, errUnfit
	}
	at := a.at(summary.FileName, 0)
	if text, err = os.ReadFile(at.File); err != nil {
		return nil, nil, stored.Explain(at.File, err)
	}
	s, a.files[summary.FileName] = new(summary.Summary), true
	if err := json.Unmarshal(text, s); err != nil {
		if e, ok := errors.AsType[*json.SyntaxError](err); ok {
			at.Line = lineAt(text, int(e.Offset)-1)
		} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			at.Line = lineAt(text, int(e.Offset)-1)
		}
		a.findings.note(inFolder, at, "this file has been edited since the run, and is no longer a summary")
		return nil, nil, errUnfit
	}
	switch {
	case s.Run.Seal == "":
		a.findings.note(inFolder, at, "this summary has no seal: it has been edited, or was written before Tieout sealed results")
		return nil, nil, errUnfit
	case !result.IsSealed(text, s.Run.Seal):
		a.findings.note(inFolder, at, "this file has been edited since the run: its seal does not fit it")
	case given != "" && !strings.EqualFold(given, s.Run.Seal):
		a.findings.note(inFolder, at, "its seal is %s, and not the one given: this is another result, or has been edited and sealed again", s.Run.Seal)
	}
	return s, text, nil
}

func lineAt(text []byte, offset int) int64 {
	return 1 + int64(bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n")))
}

func (a *audit) checkDigest(ctx context.Context, name, want string) error {
	at := a.at(name, 0)
	sum, err := replay.DigestOf(ctx, at.File)
	if err != nil {
		return stored.Explain(at.File, err)
	}
	if sum != want {
		a.findings.note(inFolder, at, "this file has been edited since the run: its digest is not the one in %s", summary.FileName)
	}
	return nil
}

// checkReport writes the report again from the summary, which has been checked by now.
func (a *audit) checkReport() error {
	if !a.require(report.FileName) || a.Summary.Run.Version != result.Version() {
		return nil // another version words it differently
	}
	at := a.at(report.FileName, 0)
	page, err := os.ReadFile(at.File)
	if err != nil {
		return stored.Explain(at.File, err)
	}
	var again strings.Builder
	s := *a.Summary
	s.Run.Provenance = summary.Provenance{}
	if err := report.Write(&again, &s); err != nil {
		return err
	}
	a.files[report.FileName] = true
	if got, want := replay.Spelled(string(page)), again.String(); got != want {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		at.Line = lineAt([]byte(got), same)
		a.findings.note(inSummary, at, "from here on, this is not the report that %s gives", summary.FileName)
	}
	return nil
}
