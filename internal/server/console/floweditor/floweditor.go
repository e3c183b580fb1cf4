// Package floweditor is the pages for editing and releasing flows.
package floweditor

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "floweditor", Files: files}
