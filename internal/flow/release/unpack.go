package release

import "archive/zip"

// WriteInto writes a version's files into a folder as Copy does, for one that was downloaded.
func WriteInto(dir string, files []*zip.File, force bool) error { return writeInto(dir, files, force) }
