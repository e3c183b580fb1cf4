// Package settling is the pages for settlements.
package settling

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "settling", Files: files}
