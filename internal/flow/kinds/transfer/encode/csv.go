package encode

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/stream/change"
)

type csv struct {
	Options
	out     *bufio.Writer
	encoder *encoding.Encoder // nil for UTF-8
	quoted  [256]bool
	line    []byte
	spelled []byte
}

func writeCSV(out *bufio.Writer, o Options, columns []change.Column, rows Rows) error {
	o.Separator = cmp.Or(o.Separator, ",")
	w := &csv{Options: o, out: out}
	for _, b := range []byte("\"\r\n" + o.Separator) {
		w.quoted[b] = true
	}
	if e, _ := format.EncodingNamed(o.Encoding); e != unicode.UTF8 {
		w.encoder = e.NewEncoder()
	}
	if name := strings.ToLower(o.Encoding); name == "utf-8-sig" || strings.HasPrefix(name, "utf-16") || name == "utf16" {
		w.line = append(w.line, "\ufeff"...)
	}
	if !o.NoHeader {
		names := make([]change.Cell, len(columns))
		for i, c := range columns {
			names[i] = []byte(c.Name)
		}
		if err := w.add(names, func(int) change.Kind { return change.Text }); err != nil {
			return err
		}
	}
	kind := func(i int) change.Kind { return columns[i].Kind }
	for cells := range rows {
		if err := w.add(cells, kind); err != nil {
			return err
		}
	}
	return nil
}

func (w *csv) add(cells []change.Cell, kind func(int) change.Kind) (err error) {
	for i, cell := range cells {
		if i > 0 {
			w.line = append(w.line, w.Separator...)
		}
		if cell != nil {
			w.addCell(cell, kind(i))
		}
	}
	line := append(w.line, '\n')
	if w.line = line[:0]; w.encoder != nil {
		if line, err = w.encoder.Bytes(line); err != nil {
			return &fault.Error{Problem: "a row has a character that " + w.Encoding + " lacks", Mend: "write the file in utf-8 or gb18030"}
		}
	}
	_, err = w.out.Write(line)
	return err
}

// addCell quotes empty text, which tells it from a null.
func (w *csv) addCell(cell []byte, kind change.Kind) {
	switch {
	case kind == change.Bytes:
		w.spelled = base64.StdEncoding.AppendEncode(w.spelled[:0], cell)
		cell = w.spelled
	case (kind == change.Text || kind == change.JSON) && !w.KeepFormulas && result.StartsFormula(column.String(cell)):
		w.spelled = append(append(w.spelled[:0], '\''), cell...)
		cell = w.spelled
	}
	quoted := len(cell) == 0
	for _, b := range cell {
		quoted = quoted || w.quoted[b]
	}
	if !quoted {
		w.line = append(w.line, cell...)
		return
	}
	w.line = append(w.line, '"')
	for part := range bytes.SplitAfterSeq(cell, []byte(`"`)) {
		if w.line = append(w.line, part...); bytes.HasSuffix(part, []byte(`"`)) {
			w.line = append(w.line, '"')
		}
	}
	w.line = append(w.line, '"')
}
