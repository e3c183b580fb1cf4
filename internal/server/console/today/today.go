// Package today is the pages for what ties out, what is late and what needs someone.
package today

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "today", Files: files}
