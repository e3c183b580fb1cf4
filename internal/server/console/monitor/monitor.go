// Package monitor is the pages for watches and captures.
package monitor

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "monitor", Files: files}
