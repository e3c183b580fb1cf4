package logfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// How long a last line may stay without an end before it is given up: in a file that has been rotated, and in one beside a newer one.
const (
	rotatedPatience    = 5 * time.Second
	supersededPatience = time.Minute
)

var errEnded = errors.New("the pass was ended")

// follow hands over a file's new lines.
func (f *Follower) follow(file *file, now time.Time, to Receiver) error {
	defer f.notePlace(file)
	if file.isSettled() {
		return nil
	}
	if file.isPacked() {
		defer file.dropUnpacked()
		if err := file.unpack(f.Scratch); err != nil && file.stranger {
			return nil
		} else if err != nil && time.Since(file.info.ModTime()) < linger {
			return errMoved // it is still being packed
		} else if err != nil {
			return err
		}
	}
	if file.known != nil && !file.continues(file.known) {
		return errMoved
	}
	if file.known == nil && !f.identify(file) {
		if file.unpacked != nil {
			file.settled = file.info
		}
		return nil
	}
	err := f.readLines(file, now, to)
	if k := file.known; k.Number == 0 {
		// With no line of its own yet, it cannot be told from others.
		k.owner, file.known = nil, nil
	}
	if err == nil && file.unfinished.IsZero() {
		file.settled = file.info
	}
	return err
}

func (f *Follower) notePlace(file *file) {
	k, modified := file.known, file.info.ModTime().UnixMicro()
	if k != nil && k.Number > 0 && (k.Path != file.path || k.Current != file.current || k.Modified != modified) {
		k.Path, k.Current, k.Modified, f.changed[k.Number] = file.path, file.current, modified, k
	}
}

// identify finds what a file goes on with, or starts it afresh. It reports false for one that has nothing to give.
func (f *Follower) identify(file *file) bool {
	longest := 0
	for _, k := range f.known {
		longest = max(longest, len(k.Head))
	}
	head, isCopy := file.bytesAt(0, int64(longest)), false
	var best *Known
	for _, k := range f.known {
		if n := min(len(head), len(k.Head)); n == 0 || !bytes.Equal(head[:n], k.Head[:n]) {
			continue
		}
		// A packed owner cannot be compared, and will not grow.
		switch owner := k.owner; {
		case file.size < k.Offset:
			isCopy = true
		case !file.continues(k):
		case owner != nil && file.size == k.Offset, owner != nil && !owner.isPacked() && file.repeats(owner):
			isCopy = true
		case owner == nil || owner.isPacked() || owner.repeats(file):
			if best == nil || k.Offset > best.Offset {
				best = k
			}
		}
	}
	switch {
	case best != nil && best.owner != nil:
		best.owner.release()
	case best != nil:
	case isCopy || file.stranger:
		return false
	default:
		best = &Known{Name: filepath.Base(file.path), Path: file.path, Current: file.current, Modified: file.info.ModTime().UnixMicro()}
	}
	best.owner, file.known = file, best
	return true
}

func (f *Follower) readLines(file *file, now time.Time, to Receiver) error {
	if f.chunk == nil {
		f.chunk = make([]byte, tailBytes+f.MostLine+2)
	}
	for k := file.known; k.Offset < file.size; {
		// What came before is read with it, in case the file has been truncated and has grown again.
		before := int64(len(k.Tail))
		data, err := file.read(f.chunk[:min(int64(len(f.chunk)), before+file.size-k.Offset)], k.Offset-before)
		if err != nil {
			return err
		}
		data, same := bytes.CutPrefix(data, k.Tail)
		if !same || len(data) == 0 {
			return errMoved
		}
		start := k.Offset
		if data, err = f.cutLines(file, data, now, to); err != nil {
			return err
		}
		if k.Offset > start {
			file.unfinished = time.Time{}
			continue
		}
		if len(bytes.TrimSpace(data)) == 0 && len(data) <= f.MostLine {
			return nil
		}
		if file.bareReturns = bytes.ContainsRune(bytes.TrimSpace(data), '\r'); file.unfinished.IsZero() {
			file.unfinished = now
		}
		whole := len(data) > f.MostLine || f.JSON && bytes.HasSuffix(bytes.TrimSpace(data), []byte("}")) && json.Valid(data)
		if !whole && !f.isAbandoned(file) {
			return nil
		}
		if file.unfinished = (time.Time{}); !f.hand(file, data, Line{Seen: now, Unfinished: !whole}, to) {
			return errEnded
		}
	}
	return nil
}

// cutLines hands over the lines that have ends, and returns the rest.
func (f *Follower) cutLines(file *file, data []byte, now time.Time, to Receiver) ([]byte, error) {
	k := file.known
	for {
		// A writer that does not append leaves a hole after a truncation.
		if hole := len(data) - len(bytes.TrimLeft(data, "\x00")); hole > 0 {
			f.advance(k, data[:hole])
			data = data[hole:]
		}
		end := bytes.IndexByte(data, '\n') + 1
		if end == 0 {
			return data, nil
		}
		if !f.hand(file, data[:end], Line{Seen: now}, to) {
			return nil, errEnded
		}
		data = data[end:]
	}
}

func (f *Follower) isAbandoned(left *file) bool {
	quiet := time.Since(left.grew)
	return left.unpacked != nil || !left.current && quiet > rotatedPatience || quiet > supersededPatience &&
		slices.ContainsFunc(f.files, func(other *file) bool { return other.current && other.info.ModTime().After(left.info.ModTime()) })
}

// hand passes a line, or the part of one that there is. What follows a whole object is a message of its own; what follows a part that was too long is not.
func (f *Follower) hand(file *file, data []byte, line Line, to Receiver) bool {
	k, number := file.known, file.known.Lines+1
	line.Text = bytes.TrimRight(data, "\r\n")
	skip := k.Overlong || len(bytes.TrimSpace(line.Text)) == 0 || number <= int64(f.SkipLines)
	if !skip {
		var isEvent bool
		line.Header, isEvent = f.seekHeader(file, line.Text)
		skip = !isEvent
	}
	if !skip && k.Number == 0 {
		f.at.Files++
		k.Number, k.Body, f.known = f.at.Files, k.Offset, append(f.known, k)
	}
	if line.Position = k.Name + "/" + strconv.Itoa(k.Number) + "/" + strconv.FormatInt(number, 10); k.Cut {
		line.Position += "+" + strconv.FormatInt(k.Offset, 10)
	}
	f.advance(k, data)
	if k.Cut = data[len(data)-1] != '\n'; !k.Cut {
		k.Lines++
	}
	k.Overlong = k.Cut && (k.Overlong || len(data) > f.MostLine)
	return skip || f.FromNow && !f.at.Begun || to.Line(line)
}

func (f *Follower) advance(k *Known, data []byte) {
	const longestHead = 64 << 10
	limit := min(k.Body+headBytes, longestHead)
	if k.Number == 0 {
		limit = longestHead
	} else {
		f.changed[k.Number] = k
	}
	if room := limit - k.Offset; room > 0 {
		k.Head = append(k.Head, data[:min(room, int64(len(data)))]...)
	}
	k.Offset += int64(len(data))
	k.Tail = append(k.Tail, data[max(len(data)-tailBytes, 0):]...)
	k.Tail = k.Tail[:copy(k.Tail, k.Tail[max(len(k.Tail)-tailBytes, 0):])]
}
