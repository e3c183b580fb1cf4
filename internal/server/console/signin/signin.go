// Package signin is the pages for signing in, one's own account, and the server's accounts.
package signin

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "signin", Files: files}
