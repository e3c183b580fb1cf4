// Package approvals is the pages for approvals of every kind.
package approvals

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "approvals", Files: files}
