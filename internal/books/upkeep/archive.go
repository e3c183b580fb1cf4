package upkeep

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// A backup is a tar file: the manifest, the rows of each table in numbered pieces, and the kept files.
// After the end of the tar comes a line with the BLAKE3 digest of all before it.
const (
	archiveVersion = 1

	manifestName = "tieout-backup.json"
	tablesFolder = "tables/"
	filesFolder  = "files/"

	trailerStart  = "blake3 "
	trailerLength = int64(len(trailerStart) + 64 + len("\n"))
)

type manifest struct {
	Version int64         `json:"version"`
	Format  int64         `json:"format"`
	Schema  int64         `json:"schema"`
	Books   string        `json:"books"` // their ID
	At      string        `json:"at"`
	Actor   string        `json:"actor"`
	Tables  []books.Table `json:"tables"`
}

// Archive is a backup that has been checked from end to end.
type Archive struct {
	manifest
	path     string
	file     *os.File
	size     int64 // without the trailer
	checksum string
}

// OpenArchive reads a whole backup, and refuses one that is damaged or from a newer version.
func OpenArchive(ctx context.Context, path string) (*Archive, error) {
	a, err := peek(path)
	if err != nil {
		return nil, err
	}
	if a.Version > archiveVersion || a.Format > books.Format || a.Schema > books.SchemaVersion() {
		err = a.refuse(fmt.Sprintf("this backup is from a newer version of Tieout: its layout, format and schema are %d, %d and %d, and this one knows up to %d, %d and %d",
			a.Version, a.Format, a.Schema, archiveVersion, books.Format, books.SchemaVersion()), "upgrade Tieout")
	} else {
		err = a.check(ctx)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// peek reads only the manifest.
func peek(path string) (_ *Archive, err error) {
	a := &Archive{path: path}
	notOne := a.refuse("this is not a backup of Tieout's books, or its start is damaged", "name a file that tieout books backup wrote")
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, notOne
	} else if err == nil {
		a.file, err = os.Open(path)
	}
	if err != nil {
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "cannot read the backup: " + disk.Cause(err).Error(), Mend: "check its path", Cause: err}
	}
	a.size = info.Size() - trailerLength
	members := tar.NewReader(io.NewSectionReader(a.file, 0, info.Size()))
	first, err := members.Next()
	if err != nil || first.Name != manifestName || json.NewDecoder(io.LimitReader(members, 1<<20)).Decode(&a.manifest) != nil {
		a.Close()
		return nil, notOne
	}
	return a, nil
}

// Close closes the file.
func (a *Archive) Close() { _ = a.file.Close() } // it was only read

func (a *Archive) refuse(problem, mend string) error {
	return &fault.Error{Place: fault.Place{File: a.path}, Problem: problem, Mend: mend}
}

func (a *Archive) damaged(how any) error {
	return a.refuse(fmt.Sprint("this backup is damaged: ", how), "use another copy of it, or another backup")
}

func (a *Archive) check(ctx context.Context) error {
	var sum digest.Digest
	buffer := make([]byte, 1<<20)
	for sum.Size() < a.size {
		n, err := a.file.ReadAt(buffer[:min(int64(len(buffer)), a.size-sum.Size())], sum.Size())
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return a.damaged(disk.Cause(err))
		}
		_, _ = sum.Write(buffer[:n])
	}
	a.checksum = sum.Hex()
	n, _ := a.file.ReadAt(buffer[:trailerLength], a.size) // a short one matches nothing
	switch trailer := string(buffer[:n]); {
	case trailer == trailerStart+a.checksum+"\n":
		return nil
	case strings.HasPrefix(trailer, trailerStart):
		return a.damaged("it does not match its checksum")
	}
	return a.damaged("it does not end with a checksum, and may have been cut short")
}

// each visits the members in a folder, which lie together.
func (a *Archive) each(folder string, visit func(name string, content io.Reader) error) error {
	members, reached := tar.NewReader(io.NewSectionReader(a.file, 0, a.size)), false
	for {
		member, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return a.damaged(err)
		}
		name, inside := strings.CutPrefix(member.Name, folder)
		if inside {
			reached, err = true, visit(name, members)
		} else if reached || folder != filesFolder && strings.HasPrefix(member.Name, filesFolder) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
