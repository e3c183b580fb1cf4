//go:build unix

package result

import (
	"io/fs"
	"os"
	"syscall"
)

// copyAccess opens a new result to the same people as the one that it replaces.
func copyAccess(path string, earlier fs.FileInfo) {
	mode := earlier.Mode()&(fs.ModePerm|fs.ModeSetgid) | 0o700
	if stat, ok := earlier.Sys().(*syscall.Stat_t); ok && os.Chown(path, -1, int(stat.Gid)) != nil {
		mode &^= 0o070 // the group's rights were not meant for ours
	}
	_ = os.Chmod(path, mode) // some file systems have no modes
}
