// Package catalog is the pages for tables, lineage and quality.
package catalog

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "catalog", Files: files}
