// Package planeditor is the pages for making and changing a reconciliation.
package planeditor

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var embedded embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "planeditor", Files: embedded}
