// Package audittrail is the pages for the audit log.
package audittrail

import (
	"embed"

	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "audittrail", Files: files}
