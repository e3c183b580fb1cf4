// Package files has the tasks that wait for files, keep copies of them and check them: arrive, backup and validate.
//
// Each passes on the files that it was given, so they can follow each other in any order ahead of a load.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/flow/task"
)

// Kinds are those of this package.
var Kinds = []task.Kind{{Name: "arrive", Read: readArrive}, {Name: "backup", Read: readBackup}, {Name: "validate", Read: readValidate}}

// countFigure is in the result of every task here, so a later one can tell "no files came" from "it deals in none".
const countFigure = "files"

// pass hands files on, and returns them in words.
func pass(r *task.Run, files []task.File) string {
	var bytes int64
	for _, f := range files {
		bytes += f.Bytes
	}
	r.Result.Files = files
	r.Result.Figures = map[string]string{countFigure: strconv.Itoa(len(files)), "bytes": strconv.FormatInt(bytes, 10)}
	return fmt.Sprintf("%s (%s)", english.Plural(len(files), "file", ""), humanize.IBytes(uint64(bytes)))
}

// digestOf stops soon after ctx ends.
func digestOf(ctx context.Context, content io.Reader) (string, error) {
	var sum digest.Digest
	for ctx.Err() == nil {
		if _, err := io.CopyN(&sum, content, 16<<20); errors.Is(err, io.EOF) {
			return sum.Hex(), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}
