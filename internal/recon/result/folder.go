// Package result writes a run's folder: its tables, and the folder itself,
// which appears whole or not at all.
//
// Files are written in a hidden folder beside the result, made durable, and
// then swapped in with one rename. What a killed run leaves there, the next run
// to write in that place removes.
package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/summary"
)

// Folder is a result being written.
type Folder struct {
	// Within, if set, is where the summary's path of the plan starts.
	Within string

	disk    disk.Disk
	path    string   // absolute, with no symbolic link at its end
	made    []string // the folders above it that this run created, innermost first
	staging *staging
	files   []*output
	open    []*output
	commits errgroup.Group
}

// Prepare checks that a result can be put at out, before any work is done.
func Prepare(out string, beforeWrite func() error) (*Folder, error) {
	f := &Folder{disk: disk.Disk{Place: out, Setting: "--out", Before: beforeWrite}}
	err := f.disk.Do(func() (err error) {
		if f.path, err = filepath.Abs(out); err != nil {
			return err
		}
		if target, err := filepath.EvalSymlinks(f.path); err == nil {
			f.path = target
		}
		for dir := f.Parent(); isMissing(dir); dir = filepath.Dir(dir) {
			f.made = append(f.made, dir)
		}
		return os.MkdirAll(f.Parent(), 0o777)
	})
	if err == nil {
		sweep(f.Parent())
		err = f.try()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path)
}

func (f *Folder) try() error {
	if err := f.Check(); err != nil {
		return err
	}
	trial, err := newStaging(f.disk, f.Parent())
	if err == nil {
		trial.remove() // so that a kill before the writing starts leaves nothing
	}
	return err
}

// Parent returns the folder that will hold the result.
func (f *Folder) Parent() string { return filepath.Dir(f.path) }

// Files returns the names of the files created so far.
func (f *Folder) Files() (names []string) {
	for _, file := range f.files {
		names = append(names, file.name)
	}
	return names
}

// checkReplaceable reports whether something is at the result's path, and
// refuses unless that is an empty folder or an earlier result.
func (f *Folder) checkReplaceable() (exists bool, err error) {
	refuse := func(problem string) (bool, error) {
		return true, &fault.Error{
			Place:   fault.Place{File: f.disk.Place},
			Problem: problem + ", so it will not be replaced",
			Mend:    "name another folder with --out, or move away what is in the way",
		}
	}
	info, err := os.Lstat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil && !info.IsDir() {
		return refuse("this is a file and not the folder of an earlier result")
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return refuse("this cannot be read (" + disk.Cause(err).Error() + ")")
	}
	if here, err := os.Stat("."); err == nil && os.SameFile(here, info) {
		return refuse("this is the current folder")
	}
	var own []string
	if earlier, err := ReadSummary(f.path); err == nil {
		own = earlier.Files
	}
	for _, e := range entries {
		if name := lockedFile(e.Name()); slices.Contains(own, name) {
			return true, &fault.Error{
				Place:   fault.Place{File: f.disk.Place},
				Problem: name + " seems to be open in a spreadsheet program, so this result will not be replaced",
				Mend:    "close it, or name another folder with --out; if it is closed, remove " + fault.Quote(e.Name()),
			}
		}
		if !e.Type().IsRegular() || !slices.Contains(own, e.Name()) {
			return refuse(fmt.Sprintf("this folder holds %s, which is not part of an earlier result", fault.Quote(e.Name())))
		}
	}
	return true, nil
}

// lockedFile returns the file for which Excel or LibreOffice keeps this one, or "".
func lockedFile(name string) string {
	for _, prefix := range []string{"~$", ".~lock."} {
		if locked, ok := strings.CutPrefix(name, prefix); ok {
			return strings.TrimSuffix(locked, "#")
		}
	}
	return ""
}

func (f *Folder) create(name string) (*output, error) {
	if f.staging == nil {
		s, err := newStaging(f.disk, f.Parent())
		if err != nil {
			return nil, err
		}
		f.staging = s
		if earlier, err := os.Stat(f.path); err == nil {
			copyAccess(s.result(), earlier)
		}
	}
	file, err := f.disk.Create(filepath.Join(f.staging.result(), name))
	if err != nil {
		return nil, err
	}
	o := &output{File: file, name: name}
	f.files, f.open = append(f.files, o), append(f.open, o)
	return o, nil
}

// commit syncs a finished file while the run goes on.
func (f *Folder) commit(file *output) {
	f.open = slices.DeleteFunc(f.open, func(open *output) bool { return open == file })
	f.commits.Go(file.Commit)
}

// WriteFile adds a whole file.
func (f *Folder) WriteFile(name string, content []byte) error {
	return f.Stream(name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Stream adds a file that fill writes from start to end.
func (f *Folder) Stream(name string, fill func(io.Writer) error) error {
	file, err := f.create(name)
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		return err
	}
	f.commit(file)
	return nil
}

// Stage makes the finished result durable, so that only a rename is left.
func (f *Folder) Stage() error {
	if err := f.commits.Wait(); err != nil {
		return err
	}
	return f.disk.Do(func() error { return disk.SyncFolder(f.staging.result()) })
}

// Check reports what would stand in the way of Publish now.
func (f *Folder) Check() error {
	_, err := f.checkReplaceable()
	return err
}

// Publish puts a staged result in place, unless stopped has an error by then.
func (f *Folder) Publish(stopped func() error) error {
	exists, err := f.checkReplaceable()
	if err = errors.Join(err, stopped()); err != nil {
		return err
	}
	if err := f.staging.publish(f.disk, f.path, exists); err != nil {
		return err
	}
	_ = disk.SyncFolder(f.Parent()) // too late to fail: the result is whole and in place
	return nil
}

// Close removes whatever was not published, and the result that was replaced.
func (f *Folder) Close() {
	for _, file := range f.open {
		file.Discard()
	}
	_ = f.commits.Wait()
	if f.staging != nil {
		f.staging.remove()
	}
	for _, dir := range f.made {
		_ = os.Remove(dir) // only if it is empty
	}
}

// ReadSummary reads the summary of the result in dir.
func ReadSummary(dir string) (*summary.Summary, error) {
	path := filepath.Join(dir, summary.FileName)
	refuse := func(problem, mend string, cause error) (*summary.Summary, error) {
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: problem, Mend: mend, Cause: cause}
	}
	const notResult = "name a folder that tieout run wrote"
	text, err := os.ReadFile(path)
	if err != nil {
		return refuse("cannot read this summary: "+disk.Cause(err).Error(), notResult, err)
	}
	var s summary.Summary
	err = json.Unmarshal(text, &s)
	switch {
	case s.Format > summary.Format:
		return refuse(fmt.Sprintf("this result has format %d, and this version reads up to %d", s.Format, summary.Format), "use a newer Tieout", nil)
	case err != nil || s.Format < 1 || s.Sides[s.Left] == nil || s.Sides[s.Right] == nil || strings.ContainsAny(s.Left+s.Right, `/\`): // files are named after them
		return refuse("this is not the summary of a Tieout result", notResult, err)
	}
	return &s, nil
}
