package release

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/format/stored"
)

// mostCompared is the size of the largest file whose lines are shown. No flow or plan can be larger.
const mostCompared = 16 << 20

// Comparison is how two sets of a flow's files differ. Old is 0 for none, and New for files that are in no version.
type Comparison struct {
	Flow  string       `json:"flow"`
	Old   int64        `json:"old"`
	New   int64        `json:"new"`
	Files []FileChange `json:"files"`
}

// FileChange is a file that differs.
type FileChange struct {
	Name string `json:"name"`
	// Change is added, removed or changed.
	Change   string `json:"change"`
	OldBytes int    `json:"old_bytes"`
	NewBytes int    `json:"new_bytes"`
	// Diff is in the unified form. If there can be none, Unshown says why.
	Diff    string `json:"diff,omitempty"`
	Unshown string `json:"unshown,omitempty"`
}

// Diff compares two versions. An old one of 0 is production's, and a new one of 0 the latest.
func Diff(ctx context.Context, s books.Session, flow string, oldNumber, newNumber int64) (*Comparison, error) {
	var was, now *version.Version
	err := s.Read(ctx, "flow.diff", func(tx *books.Tx) error {
		r, err := viewRecord(tx, flow)
		if err != nil {
			return err
		}
		if oldNumber == 0 {
			oldNumber = r.live
		}
		if oldNumber != 0 {
			if was, err = version.Get(tx, flow, oldNumber); err != nil {
				return err
			}
		}
		now, err = versionOrLatest(tx, flow, newNumber)
		return err
	})
	if err != nil {
		return nil, err
	}
	return compareVersions(ctx, s, was, now)
}

func versionOrLatest(tx *books.Tx, flow string, number int64) (*version.Version, error) {
	if number == 0 {
		latest, err := version.Latest(tx)
		if err != nil {
			return nil, err
		}
		number = latest[flow]
	}
	return version.Get(tx, flow, number)
}

// DiffFiles compares a version, or with 0 production's, with a flow as it lies in its folder.
func DiffFiles(ctx context.Context, s books.Session, f *spec.Flow, oldNumber int64) (*Comparison, error) {
	var was *version.Version
	err := s.Read(ctx, "flow.diff", func(tx *books.Tx) (err error) {
		switch err = workspace.Require(tx, "see flows", workspace.Viewer); {
		case err != nil:
		case oldNumber == 0:
			was, err = inProduction(tx, f.Name)
		default:
			was, err = version.Get(tx, f.Name, oldNumber)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	files, err := version.FilesOf(f)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Flow: f.Name}
	return c, c.fill(ctx, s, was, files)
}

// inProduction returns nil for a flow that is not.
func inProduction(tx *books.Tx, flow string) (*version.Version, error) {
	head, err := version.HeadOf(tx, task.Production, flow)
	if head == nil {
		return nil, err
	}
	return version.Get(tx, flow, head.Version)
}

func compareVersions(ctx context.Context, s books.Session, was, now *version.Version) (*Comparison, error) {
	files, err := now.Files(ctx, s)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Flow: now.Flow, New: now.Number}
	return c, c.fill(ctx, s, was, files)
}

func (c *Comparison) fill(ctx context.Context, s books.Session, was *version.Version, now *zip.Reader) (err error) {
	archives := [2]*zip.Reader{new(zip.Reader), now}
	if c.Files = []FileChange{}; was != nil {
		c.Old = was.Number
		if archives[0], err = was.Files(ctx, s); err != nil {
			return err
		}
	}
	pairs := map[string][2]*zip.File{}
	for i, archive := range archives {
		for _, file := range archive.File {
			pair := pairs[file.Name]
			pair[i] = file
			pairs[file.Name] = pair
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		if err := c.add(name, pairs[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Comparison) add(name string, pair [2]*zip.File) (err error) {
	var texts [2][]byte
	change, labels := "changed", [2]string{"a/" + name, "b/" + name}
	for i, file := range pair {
		if file == nil {
			change, labels[i] = [2]string{"added", "removed"}[i], "/dev/null"
		} else if texts[i], err = contentOf(file); err != nil {
			return err
		}
	}
	f := FileChange{Name: name, Change: change, OldBytes: len(texts[0]), NewBytes: len(texts[1])}
	if change == "changed" && bytes.Equal(texts[0], texts[1]) {
		return nil
	}
	was, wasUnshown := textOf(texts[0])
	now, nowUnshown := textOf(texts[1])
	if nowUnshown == "" && wasUnshown != "" { // what would run is shown whole
		labels[0] += " (not shown, since " + wasUnshown + ")"
	}
	if f.Unshown = nowUnshown; now == "" {
		f.Unshown = cmp.Or(nowUnshown, wasUnshown)
	} else if was == now {
		f.Unshown = "only its encoding differs"
	}
	if f.Unshown == "" {
		f.Diff = strings.ToValidUTF8(udiff.Unified(labels[0], labels[1], was, now), "\uFFFD")
	}
	c.Files = append(c.Files, f)
	return nil
}

// textOf returns a file's text, or else why it has none to show. A flow may be in UTF-16, and a script may hold a zero byte.
func textOf(content []byte) (text, unshown string) {
	switch {
	case len(content) > mostCompared:
		return "", fmt.Sprintf("it is larger than %d MiB", mostCompared>>20)
	case bytes.HasPrefix(content, []byte("\xff\xfe")), bytes.HasPrefix(content, []byte("\xfe\xff")):
		content, _ = io.ReadAll(stored.Text(bytes.NewReader(content), "")) // decoding never fails
	case bytes.IndexByte(content, 0) >= 0 && !utf8.Valid(content):
		return "", "it is not text"
	}
	return string(content), ""
}

func contentOf(file *zip.File) ([]byte, error) {
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }() // it was only read
	return io.ReadAll(r)
}
