package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/stored"
)

// companion returns the text of a file's checksum or control file, or notes why it cannot.
func (c *validation) companion(ctx context.Context, in *input, name, what string) (string, bool) {
	key := in.Connection + ":" + in.item.Beside(name)
	if text, known := c.companions[key]; known {
		return text, true
	}
	raw, err := in.item.Companion(ctx, name, what)
	if e, ok := errors.AsType[*fault.Error](err); ok && errors.Is(err, fs.ErrNotExist) {
		e.Mend = "wait for it too, with marker: on an arrive task"
	}
	if c.postpone(in.Name, err); err != nil {
		return "", false
	}
	encoding := ""
	if c.source != nil {
		encoding = c.source.Options.Encoding
	}
	text, _ := io.ReadAll(stored.Text(bytes.NewReader(raw), encoding)) // decoding never fails
	whole := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	if isShared(name) {
		c.companions[key] = whole
	}
	return whole, true
}

func (c *validation) checkSum(ctx context.Context, in *input, content io.ReaderAt) {
	name := c.checksum.Fill(c.Run)
	if name == "" {
		return
	}
	text, ok := c.companion(ctx, in, name, "checksum file")
	if !ok {
		return
	}
	if isShared(name) && !strings.Contains(text, in.item.Base()) && slices.ContainsFunc(namesIn(text[:min(len(text), 4096)]), looksLikeFile.MatchString) {
		c.fail(in.Name, "its checksum file "+fault.Quote(in.item.Beside(name))+" does not list it", "check that it belongs to this delivery")
		return
	}
	err := in.item.HoldTo(content, name, text)
	for _, e := range fault.In(err) {
		e.Mend = strings.TrimSuffix(e.Mend, " on this side")
	}
	c.refuse(in.Name, err)
}

// isShared reports whether a companion is one for a whole folder.
func isShared(name string) bool {
	return !strings.HasPrefix(name, "*") && !strings.HasPrefix(name, ".")
}

// checkListed finds the files that a manifest lists, that the task would have taken, and that have not come.
func (c *validation) checkListed(all []*examined, companions []string) {
	patterns := c.patterns
	if patterns == nil {
		patterns = c.names
	}
	var globs []string
	for _, p := range patterns {
		globs = append(globs, path.Base(p.Pattern(c.Run)))
	}
	have := map[string]bool{}
	for _, e := range all {
		have[e.item.Base()] = true
	}
	for _, key := range slices.Sorted(maps.Keys(c.companions)) {
		for line := range strings.Lines(c.companions[key]) {
			if slices.ContainsFunc(namesIn(line), func(name string) bool { return have[name] }) {
				continue
			}
			for _, name := range namesIn(line) {
				isWanted := slices.ContainsFunc(globs, func(glob string) bool { fits, _ := path.Match(glob, name); return fits })
				if isWanted && looksLikeFile.MatchString(name) && !have[name] && !isCompanion(name, companions) {
					have[name] = true
					c.fail(key[strings.Index(key, ":")+1:], "it lists "+fault.Quote(name)+", which is not among the files", "rerun from the task that waits for them, once it has come")
					break
				}
			}
		}
	}
}

var (
	looksLikeFile = regexp.MustCompile(`\pL.*\.\w+$|\.\pL\w*$`)
	sumFirst      = regexp.MustCompile(`^[[:xdigit:]]{32,128}\s+\*?`)
)

// namesIn returns what may be a file's name in a line of a manifest: its cells, and then their words.
func namesIn(line string) (names []string) {
	cells := strings.FieldsFunc(sumFirst.ReplaceAllString(line, ""), func(r rune) bool { return strings.ContainsRune(",;|\t\n\"=", r) })
	for _, cell := range cells {
		names = append(names, strings.TrimSpace(cell))
	}
	for _, cell := range cells {
		names = append(names, strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(" *():", r) })...)
	}
	for i, name := range names {
		names[i] = name[strings.LastIndexAny(name, `/\`)+1:]
	}
	return names
}
