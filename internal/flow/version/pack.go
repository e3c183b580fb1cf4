package version

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
)

// The limits of one version. A scheduler holds it in memory while it unpacks it.
const (
	mostFiles = 20_000
	mostBytes = 256 << 20
)

// DigestOf returns the digest that a flow's version has, or would have.
func DigestOf(f *spec.Flow) (string, error) {
	var d digest.Digest
	if err := pack(&d, f); err != nil {
		return "", err
	}
	return d.Hex(), nil
}

// put does not use the store's Put, whose compression would make the digest depend on a library's version.
func put(ctx context.Context, s books.Session, f *spec.Flow) (blob.File, error) {
	w, err := s.Files.Create()
	if err != nil {
		return blob.File{}, err
	}
	defer w.Discard()
	if err := pack(w, f); err != nil {
		return blob.File{}, err
	}
	return w.Commit(ctx)
}

// pack writes no times and does not compress, so the same files always have one digest.
func pack(w io.Writer, f *spec.Flow) error {
	if err := checkSize(f); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, name := range f.Files {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		if err != nil {
			return err
		}
		if err := copyAsRead(entry, f, name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func checkSize(f *spec.Flow) error {
	if len(f.Files) > mostFiles {
		return &fault.Error{Place: placeOf(f, f.File), Problem: fmt.Sprintf("the flow is made of more than %d files", mostFiles), Mend: "split it"}
	}
	var total, largest int64
	var blamed string
	for _, name := range f.Files {
		if info, err := os.Stat(placeOf(f, name).File); err == nil { // copying reports one that has gone
			if total += info.Size(); info.Size() > largest {
				largest, blamed = info.Size(), name
			}
		}
	}
	if total > mostBytes {
		return &fault.Error{
			Place:   placeOf(f, blamed),
			Problem: fmt.Sprintf("a version holds at most %s, and the flow's files take %s, this one most", humanize.IBytes(mostBytes), humanize.IBytes(uint64(total))),
			Mend:    "load such data into a table",
		}
	}
	return nil
}

// copyAsRead refuses other bytes than were checked, since the outline would then tell of another flow than the one that runs.
func copyAsRead(w io.Writer, f *spec.Flow, name string) error {
	at := placeOf(f, name)
	file, err := os.Open(at.File)
	if err != nil {
		return &fault.Error{Place: at, Problem: "the file can no longer be read: " + disk.Cause(err).Error(), Mend: "put it back, and try again", Cause: err}
	}
	defer func() { _ = file.Close() }() // it was only read
	var d digest.Digest
	if _, err := io.Copy(io.MultiWriter(w, &d), io.LimitReader(file, mostBytes+1)); err != nil {
		return err
	}
	if d.Hex() != f.Digests[name] {
		return &fault.Error{Place: at, Problem: "the file changed while the flow was being read", Mend: "try again"}
	}
	return nil
}

func placeOf(f *spec.Flow, name string) fault.Place {
	return fault.Place{File: filepath.Join(f.Dir, filepath.FromSlash(name))}
}

// Within returns a function that names a place's file as a version does, from the flow's folder.
func Within(dir string) func(*fault.Place) {
	absolute, _ := filepath.Abs(dir)
	real, _ := filepath.EvalSymlinks(absolute)
	return func(p *fault.Place) {
		for _, base := range []string{dir, absolute, real} {
			if name, err := filepath.Rel(base, p.File); p.File != "" && err == nil && filepath.IsLocal(name) {
				p.File = filepath.ToSlash(name)
				return
			}
		}
	}
}

// Within returns a copy whose places do not depend on where its author kept the folder.
func (o Outline) Within(dir string) Outline {
	move := Within(dir)
	o.Steps = slices.Clone(o.Steps)
	for i := range o.Steps {
		s, f := &o.Steps[i], &o.Steps[i].Footprint
		s.After, f.Reads, f.Writes, f.Lints = slices.Clone(s.After), slices.Clone(f.Reads), slices.Clone(f.Writes), slices.Clone(f.Lints)
		move(&s.At)
		for i := range s.After {
			move(&s.After[i].At)
		}
		for _, uses := range [][]task.Use{f.Reads, f.Writes} {
			for i := range uses {
				move(&uses[i].At)
			}
		}
		for i := range f.Lints {
			move(&f.Lints[i].Place)
		}
	}
	return o
}
