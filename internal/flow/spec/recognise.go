package spec

import (
	"os"

	"github.com/tieout/tieout/internal/recon/plan"
	reading "github.com/tieout/tieout/internal/stream/spec"
)

// NameIn reports whether a path is of a file that is meant as a flow, whatever its faults, and gives the flow's name if it has one.
func NameIn(path string) (name string, is bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe cannot be read twice
		return "", false
	}
	text, err := reading.ReadFile(path, "flow")
	if err != nil {
		return "", false
	}
	document, root := plan.ReadDocumentWith(path, text, plan.Args{Partial: true})
	return document.Label(root.Find("flow"), "flow"), root.Find("flow") != nil || root.Find("tasks") != nil
}
