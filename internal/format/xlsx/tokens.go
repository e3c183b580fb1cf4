package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/orisano/gosax"

	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/stored"
)

// tokens reads one of the large parts, tag by tag.
type tokens struct {
	name       []byte // of the latest tag, without its prefix
	attributes []byte
	isEnd      bool
	text       []byte // what has stood between tags while keep was set
	keep       bool

	events  *gosax.Reader
	source  io.Reader
	pending int // bytes read since the latest event
	err     error
}

const tokenBuffer = 64 << 10

var errLongValue = fmt.Errorf("a value is longer than the limit of %d MiB", grid.MaxRecord>>20)

// scan gives read the tokens of a part.
func (b *book) scan(part string, read func(*tokens) error) error {
	r, err := b.open(part)
	if err != nil {
		return damaged(err)
	}
	defer stored.Done(r)
	t := &tokens{source: r}
	t.events = gosax.NewReaderSize(t, tokenBuffer)
	t.events.EmitSelfClosingTag = true
	if err = read(t); t.err != nil {
		return damaged(t.err)
	}
	return err
}

func (t *tokens) Read(p []byte) (int, error) {
	if t.pending > grid.MaxRecord {
		return 0, errLongValue
	}
	n, err := t.source.Read(p[:min(len(p), tokenBuffer)])
	t.pending += n
	return n, err
}

// next moves to the next tag, and reports whether there is one.
func (t *tokens) next() bool {
	for t.err == nil {
		event, err := t.events.Event()
		t.pending, t.err = 0, err
		switch kind := event.Type(); {
		case err != nil || kind == gosax.EventEOF:
			return false
		case kind == gosax.EventStart || kind == gosax.EventEnd:
			t.name, t.attributes = gosax.Name(event.Bytes)
			t.name, t.isEnd = t.name[bytes.IndexByte(t.name, ':')+1:], kind == gosax.EventEnd
			return true
		case !t.keep:
		case len(t.text) > grid.MaxRecord:
			t.err = errLongValue
		case kind == gosax.EventText:
			var text []byte
			text, t.err = gosax.Unescape(event.Bytes)
			t.text = append(t.text, text...)
		case kind == gosax.EventCData:
			t.text = append(t.text, bytes.TrimSuffix(bytes.TrimPrefix(event.Bytes, []byte("<![CDATA[")), []byte("]]>"))...)
		}
	}
	return false
}

// attribute returns the latest tag's next attribute, or nil.
func (t *tokens) attribute() (key, value []byte) {
	if len(t.attributes) == 0 {
		return nil, nil
	}
	var a gosax.Attribute
	if a, t.attributes, t.err = gosax.NextAttribute(t.attributes); len(a.Value) < 2 {
		return nil, nil
	}
	return a.Key, a.Value[1 : len(a.Value)-1]
}

// gather reads the rest of an element, and keeps the text of its v and t tags.
func (t *tokens) gather(element string) (hasFormula, hasValue bool) {
	t.text = t.text[:0]
	inReading := false // which tells how Japanese text is pronounced
	for t.next() {
		switch string(t.name) {
		case element:
			return hasFormula, hasValue
		case "v", "t":
			t.keep, hasValue = !t.isEnd && !inReading, true
		case "f":
			hasFormula = true
		case "rPh":
			inReading = !t.isEnd
		}
	}
	t.fail("it ends in the middle of a cell")
	return false, false
}

func (t *tokens) fail(why string) {
	if t.err == nil {
		t.err = errors.New(why)
	}
}

var escaped = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores the characters that XML cannot hold.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	text = escaped.ReplaceAllStringFunc(text, func(code string) string {
		r, _ := strconv.ParseUint(code[2:6], 16, 16)
		return string(rune(r))
	})
	return strings.ReplaceAll(text, "\r\n", "\n")
}
