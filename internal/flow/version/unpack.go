package version

import (
	"archive/zip"
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
)

// Files returns a version's files, once their digest has been checked.
func (v *Version) Files(ctx context.Context, s books.Session) (*zip.Reader, error) {
	var packed bytes.Buffer
	if err := s.Files.Copy(ctx, &packed, v.Digest); err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
}

// FilesOf returns those that a flow's version has, or would have.
func FilesOf(f *spec.Flow) (*zip.Reader, error) {
	var packed bytes.Buffer
	if err := pack(&packed, f); err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
}

// Unpack writes a version's files into a folder. It replaces none.
func (v *Version) Unpack(ctx context.Context, s books.Session, dir string) error {
	files, err := v.Files(ctx, s)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// Load unpacks a version into an empty folder, which must last as long as the flow is used.
func (v *Version) Load(ctx context.Context, s books.Session, dir string, kinds []task.Kind) (*spec.Flow, error) {
	if err := v.Unpack(ctx, s, dir); err != nil {
		return nil, err
	}
	return spec.Load(filepath.Join(dir, v.Outline.File), kinds)
}
