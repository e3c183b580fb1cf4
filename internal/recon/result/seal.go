package result

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/summary"
)

// output is a file of the result, hashed as it is written.
type output struct {
	*disk.File
	name   string
	digest digest.Digest
}

func (o *output) Write(b []byte) (int, error) {
	_, _ = o.digest.Write(b)
	return o.File.Write(b)
}

// WriteSummary gives s its provenance, and adds it as the result's last file.
func (f *Folder) WriteSummary(s *summary.Summary) error {
	s.Run.Version, s.Run.Digests = Version(), map[string]string{}
	for _, file := range f.files {
		s.Run.Digests[file.name] = file.digest.Hex()
	}
	s.Run.PlanPath = WithRealFolder(s.Plan.File)
	if f.Within != "" {
		s.Run.PlanPath = WithRealFolder(filepath.Join(f.Within, s.Plan.File))
	}
	if way, err := filepath.Rel(WithRealFolder(f.path), s.Run.PlanPath); err == nil { // there is none between drives
		s.Run.PlanFromResult = filepath.ToSlash(way)
	}
	if f.Within != "" {
		s.Run.PlanPath = s.Plan.File
	}
	text, err := Seal(s)
	if err != nil {
		return err
	}
	return f.WriteFile(summary.FileName, text)
}

// Version returns the tag or commit of Tieout, also in a program that embeds it.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/tieout/tieout" {
				return module.Version
			}
		}
	}
	return ""
}

// WithRealFolder makes a path absolute, and follows the links to its folder, so that .. leads where it seems to.
func WithRealFolder(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

var blankSeal = strings.Repeat("0", 64)

// Seal sets the seal of s, and returns the text of summary.json.
func Seal(s *summary.Summary) ([]byte, error) {
	s.Run.Seal = blankSeal
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(s); err != nil {
		return nil, err
	}
	s.Run.Seal = digest.Of(text.Bytes())
	return replaceLast(text.Bytes(), blankSeal, s.Run.Seal), nil
}

// IsSealed reports whether seal is that of a summary's text.
func IsSealed(text []byte, seal string) bool {
	return digest.Of(replaceLast(text, seal, blankSeal)) == seal
}

func replaceLast(text []byte, old, with string) []byte {
	at := bytes.LastIndex(text, []byte(old))
	if at < 0 {
		return text
	}
	return slices.Concat(text[:at], []byte(with), text[at+len(old):])
}
