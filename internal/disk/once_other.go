//go:build !linux

package disk

import "io"

// ReadOnce returns a reader for a file that is read through and not again.
func ReadOnce(f io.ReaderAt, _ int64) io.ReaderAt { return f }
