//go:build !linux

package disk

import (
	"io"
	"os"
)

// ReadOnce returns a reader for a file that is read through and not again.
func ReadOnce(f *os.File, _ int64) io.ReaderAt { return f }
