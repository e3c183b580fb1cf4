package xlsx

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/archive"
	"github.com/tieout/tieout/internal/format/stored"
)

// book is a workbook's list of sheets, and what their cells refer to.
type book struct {
	parts   map[string]*zip.File // by path in small letters
	sheets  []sheet
	styles  []*number
	plain   *number // the style of a cell that names none
	strings sharedStrings
}

type sheet struct {
	name   string
	part   string
	hidden bool
}

func damaged(cause error) error {
	if _, explained := errors.AsType[*fault.Error](cause); explained {
		return cause
	}
	return &fault.Error{Problem: fmt.Sprintf("the workbook is damaged or cut off (%v)", cause), Mend: "fetch it again, or open it and save it as .xlsx", Cause: cause}
}

func openBook(file *stored.File, scratch func() (*disk.File, error)) (*book, error) {
	content, err := file.Whole()
	if err != nil {
		return nil, err
	}
	z, err := zip.NewReader(content, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no path is ever written to
		head, _, _ := file.Head("", 512)
		what, mend := stored.Recognize(head)
		if what == "" {
			what, mend = "text", "take format: xlsx off this side"
		}
		return nil, &fault.Error{Problem: "the file is " + what + ", not an .xlsx workbook", Mend: mend}
	}
	z.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser { return flate.NewReader(bufio.NewReaderSize(r, 64<<10)) })
	b, left := &book{parts: map[string]*zip.File{}}, uint64(archive.Limit(content.Size()))
	for _, f := range z.File {
		if f.UncompressedSize64 > left {
			return nil, &fault.Error{Problem: fmt.Sprintf("the workbook expands past the limit of %d MiB for a file of its size", archive.Limit(content.Size())>>20), Mend: "if you trust it, save it as CSV"}
		}
		b.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))], left = f, left-f.UncompressedSize64
	}
	if err := b.read(scratch); err != nil {
		b.strings.close()
		return nil, damaged(err)
	}
	return b, nil
}

func (b *book) open(part string) (io.ReadCloser, error) {
	f := b.parts[strings.ToLower(part)]
	if f == nil {
		return nil, fmt.Errorf("it has no part %s", fault.Quote(part))
	}
	return f.Open()
}

// decode reads one of the small parts.
func (b *book) decode(part string, into any) error {
	const largest = 64 << 20
	r, err := b.open(part)
	if err != nil {
		return err
	}
	defer stored.Done(r)
	return xml.NewDecoder(io.LimitReader(r, largest)).Decode(into)
}

// links returns the parts that one refers to, by the link's id and by the last word of its type.
func (b *book) links(part string) (map[string]string, error) {
	var list struct {
		Links []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	dir, name := path.Split(part)
	err := b.decode(dir+"_rels/"+name+".rels", &list)
	targets := map[string]string{}
	for _, link := range list.Links {
		target, isAbsolute := strings.CutPrefix(link.Target, "/")
		if !isAbsolute {
			target = path.Join(dir, target)
		}
		targets["#"+link.ID], targets[path.Base(link.Type)] = target, target
	}
	return targets, err
}

func (b *book) read(scratch func() (*disk.File, error)) error {
	top, _ := b.links("") // another kind of document has none
	main := top["officeDocument"]
	if !strings.HasSuffix(strings.ToLower(main), ".xml") || strings.HasPrefix(main, "word/") || strings.HasPrefix(main, "ppt/") {
		return &fault.Error{Problem: "the file is a document, but not an .xlsx workbook", Mend: "save it as .xlsx or as CSV"}
	}
	var workbook struct {
		Settings struct {
			From1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	links, err := b.links(main)
	if err = errors.Join(err, b.decode(main, &workbook)); err != nil {
		return err
	}
	for _, s := range workbook.Sheets {
		b.sheets = append(b.sheets, sheet{s.Name, links["#"+s.Link], s.State != "" && s.State != "visible"})
	}
	b.plain = &number{from1904: workbook.Settings.From1904 == "1" || workbook.Settings.From1904 == "true"}
	if part := links["styles"]; b.parts[strings.ToLower(part)] != nil {
		if err := b.readStyles(part); err != nil {
			return err
		}
	}
	if part := links["sharedStrings"]; b.parts[strings.ToLower(part)] != nil {
		return b.scan(part, func(t *tokens) error { return b.strings.read(t, scratch) })
	}
	return nil
}

func (b *book) readStyles(part string) error {
	var sheet struct {
		Formats []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Styles []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	err := b.decode(part, &sheet)
	codes := map[int]string{}
	for _, f := range sheet.Formats {
		codes[f.ID] = f.Code
	}
	for _, style := range sheet.Styles {
		b.styles = append(b.styles, b.plain.styled(style.Format, codes[style.Format]))
	}
	return err
}
