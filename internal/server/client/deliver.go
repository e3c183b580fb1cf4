package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/homes"
	"github.com/tieout/tieout/internal/server/routes/files"
)

// Delivery says where a plan or terms are among the workspace's files.
type Delivery struct {
	Path string
	// there is the folder on the server, and here what it stands for on this machine. Each is "" or ends in a separator.
	there, here string
}

// Deliver uploads a parcel into a folder that is named for its content. So no other sender can change a run's
// inputs, and no file of an earlier sending can meet a pattern.
func (c *Client) Deliver(ctx context.Context, p *Parcel, progress func(done float64)) (*Delivery, error) {
	paths, root, here := slices.Sorted(maps.Keys(p.files)), p.dir, filepath.Dir(p.given)
	nameOf := func(path string) string {
		name, _ := filepath.Rel(root, path) // "" on another drive
		return filepath.ToSlash(name)
	}
	for _, path := range paths {
		for ; !filepath.IsLocal(nameOf(path)); root, here = filepath.Dir(root), filepath.Join(here, "..") {
			if root == filepath.Dir(root) {
				return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "this is on another drive, so it cannot be sent", Mend: "move it near " + p.given}
			}
		}
	}
	sums, whole := map[string]string{}, sha256.New()
	for _, path := range paths {
		sum := sha256.New()
		if err := withFile(path, func(f *os.File) error {
			_, err := io.Copy(sum, f)
			return errors.Join(err, ctx.Err())
		}); err != nil {
			return nil, err
		}
		sums[path] = fmt.Sprintf("sha256:%x", sum.Sum(nil))
		fmt.Fprintf(whole, "%q %s\n", nameOf(path), sums[path])
	}
	d := &Delivery{there: fmt.Sprintf("sent/%x/", whole.Sum(nil)[:12])}
	if d.Path = d.there + nameOf(p.main()); here != "." {
		d.here = strings.TrimSuffix(here, string(filepath.Separator)) + string(filepath.Separator)
	}
	for i, path := range paths {
		progress(float64(i) / float64(len(paths)))
		if err := withFile(path, func(f *os.File) error {
			_, err := Upload[homes.Stored](ctx, c, files.Upload, &files.UploadInput{Place: files.Place{Path: d.there + nameOf(path)}, Checksum: sums[path]}, f)
			return err
		}); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func withFile(path string, use func(*os.File) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // it was only read
	return use(f)
}

// Localise gives the files in a message the names that they have on this machine.
func (d *Delivery) Localise(text string) string {
	if d.there == "" {
		return text
	}
	return strings.ReplaceAll(text, d.there, d.here)
}

// Explain localises an error's faults.
func (d *Delivery) Explain(err error) error {
	faults := fault.In(err)
	if faults == nil {
		return err
	}
	for _, e := range faults {
		e.File, e.Problem, e.Mend = d.Localise(e.File), d.Localise(e.Problem), d.Localise(e.Mend)
	}
	return faults.Err()
}
