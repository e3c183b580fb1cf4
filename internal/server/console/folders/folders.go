// Package folders is the pages for a workspace's files.
package folders

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var embedded embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "folders", Files: embedded}
