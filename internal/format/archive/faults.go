package archive

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/fault"
)

func (u unwrapper) fault(cause error, problem, mend string) error {
	return &fault.Error{Place: fault.Place{File: u.name}, Problem: problem, Mend: mend, Cause: cause}
}

// explain turns an error from a decompressor, or from beneath it, into a fault.
func (u unwrapper) explain(err error) error {
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		return explained
	}
	if system, ok := errors.AsType[*fs.PathError](err); ok {
		return u.fault(err, "the file cannot be read: "+system.Err.Error(), "check that from: names a file which this user may read")
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return u.cutOff(err)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return u.fault(err, fmt.Sprintf("the archive needs a zstd window of more than the limit of %d MiB", maxWindow>>20),
			"unpack it first, or compress it without --long and --ultra")
	case errors.Is(err, zstd.ErrUnknownDictionary):
		return u.fault(err, "the archive was compressed with a zstd dictionary", "unpack it first, with that dictionary")
	}
	return u.damaged(err)
}

func (u unwrapper) cutOff(cause error) error {
	return u.fault(cause, "the archive is cut off", "fetch it again, or run again once it has been written in full")
}

func (u unwrapper) damaged(cause error) error {
	return u.fault(cause, fmt.Sprintf("the archive is damaged (%v)", cause), "fetch it again, in binary mode if by FTP")
}

func (u unwrapper) encrypted(member string) error {
	return u.fault(nil, "the zip's "+fault.Quote(member)+" is encrypted", "unpack it first, with its password")
}

func (u unwrapper) unknownMethod(member string, method uint16) error {
	return u.fault(nil, fmt.Sprintf("the zip's %s is compressed by method %d, which is neither deflate nor zstd", fault.Quote(member), method),
		"unpack it first")
}

func (u unwrapper) tooLarge() error {
	return u.fault(nil, fmt.Sprintf("the archive expands past the limit, to more than %d MiB and %d times its size", freeBytes>>20, maxRatio),
		"if you trust it, unpack it first")
}

func (u unwrapper) tooDeep() error {
	return u.fault(nil, fmt.Sprintf("the file is packed more than the limit of %d times over", maxDepth), "unpack it first")
}

func (u unwrapper) tooLargeToHold() error {
	return u.fault(nil, fmt.Sprintf("the archive holds a zip of more than the limit of %d MiB", maxHeld>>20), "unpack the outer archive first")
}

func (u unwrapper) holdsTar() error {
	return u.fault(nil, "the file is a compressed tar archive", "unpack it first, and name the files in it with from:")
}

func (u unwrapper) severalMembers(files []*zip.File) error {
	return u.fault(nil, fmt.Sprintf("the zip holds %d files that could be meant: %s", len(files), listed(files)),
		"name the right one with member: on this side")
}

func (u unwrapper) noMember(files []*zip.File) error {
	problem := "the zip holds no files"
	if len(files) > 0 {
		problem = "the zip holds no file of this format, only " + listed(files)
	}
	return u.fault(nil, problem, "check that it is the right download")
}

func listed(files []*zip.File) string {
	const most = 10
	var names []string
	for _, f := range files[:min(len(files), most)] {
		names = append(names, fault.Quote(pathOf(f)))
	}
	if len(files) > most {
		names = append(names, fmt.Sprintf("and %d more", len(files)-most))
	}
	return strings.Join(names, ", ")
}
