// Package rungrid is the pages for the runs of flows.
package rungrid

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "rungrid", Files: files}
