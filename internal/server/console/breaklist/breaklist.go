// Package breaklist is the pages for the break workbench.
package breaklist

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "breaklist", Files: files}
