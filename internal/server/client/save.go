package client

import (
	"archive/zip"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/server/api"
)

// SaveFile downloads into a file, which appears whole or not at all.
func SaveFile[In any](ctx context.Context, c *Client, s *api.Stream[In], in *In, path string) error {
	passing := filepath.Join(filepath.Dir(path), ".tieout-"+rand.Text())
	draft, err := disk.Disk{Place: path}.Draft(passing)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := Download(ctx, c, s, in, draft); err != nil {
		return err
	}
	return draft.Publish(path)
}

// Unzip downloads an archive, and lets use read it if every name in it is safe.
func Unzip[In any](ctx context.Context, c *Client, s *api.Stream[In], in *In, use func([]*zip.File) error) error {
	spool, err := os.CreateTemp("", "tieout-download-")
	if err != nil {
		return err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }() // the system clears what is left
	if _, err := Download(ctx, c, s, in, spool); err != nil {
		return err
	}
	size, err := spool.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(spool, size)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, f := range archive.File {
		odd := strings.ContainsFunc(f.Name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
		if odd || f.Name == "." || !fs.ValidPath(f.Name) || !filepath.IsLocal(f.Name) || !f.Mode().IsRegular() || seen[f.Name] {
			return unsafeName(f.Name)
		}
		seen[f.Name] = true
	}
	return use(archive.File)
}

func unsafeName(name string) error {
	return &fault.Error{Problem: "the server sent a file called " + fault.Quote(name) + ", so nothing was written", Mend: "tell its administrator"}
}

// Folder is one to download into. It appears whole or not at all, and replaces only another of its kind.
type Folder struct{ tree *result.Tree }

// NewFolder checks that one can be put at a path. Those of its kind list their files in the JSON file index. The caller must Close it.
func NewFolder(path, index string) (*Folder, error) {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o777); err != nil {
		return nil, err
	}
	tree, err := result.PrepareTree(path, func(dir string) map[string]bool {
		var listed struct{ Files []string }
		if text, err := os.ReadFile(filepath.Join(dir, index)); err != nil || json.Unmarshal(text, &listed) != nil {
			return nil
		}
		own := map[string]bool{}
		for _, name := range listed.Files {
			own[name] = true
		}
		return own
	})
	if err != nil {
		return nil, err
	}
	return &Folder{tree}, nil
}

// Close removes whatever was not put in place.
func (f *Folder) Close() { f.tree.Close() }

// SaveFolder downloads an archive of one folder, and puts that in place.
func SaveFolder[In any](ctx context.Context, c *Client, s *api.Stream[In], in *In, to *Folder) error {
	return Unzip(ctx, c, s, in, func(files []*zip.File) error {
		seen := map[string]bool{}
		for _, f := range files {
			_, name, _ := strings.Cut(f.Name, "/")
			if !filepath.IsLocal(name) || strings.Count(name, "/") > 1 || seen[name] {
				return unsafeName(f.Name)
			}
			seen[name] = true
			if err := errors.Join(to.tree.Stream(name, func(w io.Writer) error { return extract(w, f) }), ctx.Err()); err != nil {
				return err
			}
		}
		return to.tree.Publish()
	})
}

func extract(w io.Writer, f *zip.File) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return errors.Join(err, content.Close())
}
