// Package result is the pages for a run and its result.
package result

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "result", Files: files}
