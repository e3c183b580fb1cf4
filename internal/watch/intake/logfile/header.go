package logfile

import (
	"bytes"
	"slices"
)

// A file's header is sought within so many lines, and a title is known as one if the header follows within so many bytes.
const (
	headerLines = 100
	titleBytes  = 64 << 10
)

// Headers judges the lines at the top of a file whose columns are named there.
type Headers interface {
	// IsHeader reports whether a line has every heading that is needed.
	IsHeader(line []byte) bool
	// IsTitle reports whether a line above a header holds too little to be a record.
	IsTitle(line, header []byte) bool
	// Fits reports whether a line could be a record under a header.
	Fits(line, header []byte) bool
}

// seekHeader hears of each line that is not blank, before it is passed. It returns the header by which to read the line,
// or that it is no event. Only a true header and its titles are none: any other first line may be a record.
func (f *Follower) seekHeader(file *file, line []byte) (header []byte, isEvent bool) {
	k := file.known
	if f.Headers == nil || k.Header != nil && (!k.Guessed || k.Lines >= int64(f.SkipLines+headerLines)) {
		return k.Header, true
	}
	if f.Headers.IsHeader(line) {
		k.Header, k.Guessed = slices.Clone(line), false
		return nil, false
	}
	if below := f.headerBelow(file); below != nil && f.Headers.IsTitle(line, below) {
		return nil, false
	}
	if k.Header != nil {
		return k.Header, true
	}
	// A writer whose file is truncated under it does not write its header again.
	if k.Header, k.Guessed = f.formerHeader(k), true; k.Header != nil && f.Headers.Fits(line, k.Header) {
		return k.Header, true
	}
	k.Header = slices.Clone(line)
	return nil, true
}

// headerBelow looks ahead, unless lines have been handed over already.
func (f *Follower) headerBelow(file *file) []byte {
	k := file.known
	if k.Number > 0 {
		return nil
	}
	number := k.Lines
	for line := range bytes.Lines(file.bytesAt(k.Offset, titleBytes)) {
		if number++; number > int64(f.SkipLines+headerLines) {
			break
		}
		if line = bytes.TrimRight(line, "\r\n"); f.Headers.IsHeader(line) {
			return line
		}
	}
	return nil
}

// formerHeader returns that of the latest file that has had the same name, but for what rotation adds.
func (f *Follower) formerHeader(k *Known) (header []byte) {
	latest := 0
	for _, was := range f.known {
		if was.Number > latest && unrotated(was.Name) == unrotated(k.Name) {
			latest, header = was.Number, was.Header
		}
	}
	return header
}
