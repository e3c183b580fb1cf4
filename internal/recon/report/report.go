// Package report presents a run's summary to people: as report.html, and as
// the table with which a command closes.
//
// It only presents. Every amount shown is a figure of the summary, digit for
// digit, and both forms give the same verdict in the same words.
package report

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/tieout/tieout/summary"
)

// FileName is the report's name in a result folder.
const FileName = "report.html"

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	styleSource string
)

// Write writes report.html: one page that runs no script and fetches nothing,
// so it can be mailed or archived as it is.
func Write(w io.Writer, s *summary.Summary) error {
	t, err := template.New(FileName).Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(styleSource) },
		"count":   count,
		"counted": counted,
		"number":  grouped,
		"signed":  signed,
		"size":    size,
		"share":   share,
		"percent": percent,
		"reason":  reasonTitle,
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	return t.Execute(w, newPage(s))
}
