package workbook

import (
	"fmt"
	"io"
	"strings"
)

// The names that ECMA-376 gives to a workbook's parts.
const (
	prologue      = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	mainSpace     = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	packageSpace  = "http://schemas.openxmlformats.org/package/2006/"
	relationSpace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

	typeXML     = `<Override PartName="/xl/%s" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.%s+xml"/>`
	relationXML = `<Relationship Id="rId%d" Type="` + relationSpace + `/%s" Target="%s"/>`
)

// close writes the parts that list the sheets, and ends the zip.
func (b *Book) close() error {
	var types, relations, sheets, filters strings.Builder
	for i, s := range b.sheets {
		fmt.Fprintf(&types, typeXML, s.path(), "worksheet")
		fmt.Fprintf(&relations, relationXML, i+1, "worksheet", s.path())
		fmt.Fprintf(&sheets, `<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, appendEscaped(nil, s.name), i+1)
		if s.filtered {
			fmt.Fprintf(&filters, `<definedName name="_xlnm._FilterDatabase" localSheetId="%d" hidden="1">'%s'!$A$1:$%s$%d</definedName>`,
				i, appendEscaped(nil, strings.ReplaceAll(s.name, "'", "''")), s.lastColumn(), s.rows)
		}
	}
	fmt.Fprintf(&types, typeXML+typeXML, "workbook.xml", "sheet.main", "styles.xml", "styles")
	fmt.Fprintf(&relations, relationXML, len(b.sheets)+1, "styles", "styles.xml")
	related := func(list string) string {
		return `<Relationships xmlns="` + packageSpace + `relationships">` + list + "</Relationships>"
	}
	for _, part := range [...]struct{ name, xml string }{
		{"[Content_Types].xml", `<Types xmlns="` + packageSpace + `content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` + types.String() + "</Types>"},
		{"_rels/.rels", related(fmt.Sprintf(relationXML, 1, "officeDocument", "xl/workbook.xml"))},
		{"xl/_rels/workbook.xml.rels", related(relations.String())},
		{"xl/styles.xml", stylesXML()},
		{"xl/workbook.xml", fmt.Sprintf(`<workbook xmlns="%s" xmlns:r="%s"><bookViews><workbookView/></bookViews>`+
			`<sheets>%s</sheets><definedNames>%s</definedNames></workbook>`, mainSpace, relationSpace, &sheets, &filters)},
	} {
		w, err := b.zip.Create(part.name)
		if err == nil {
			_, err = io.WriteString(w, prologue+part.xml)
		}
		if err != nil {
			return err
		}
	}
	if err := b.zip.Close(); err != nil {
		return err
	}
	return b.out.Flush()
}
