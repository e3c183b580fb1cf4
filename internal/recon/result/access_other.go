//go:build !unix

package result

import "io/fs"

func copyAccess(string, fs.FileInfo) {}
