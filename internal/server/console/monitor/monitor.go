// Package monitor is the pages for watches and captures.
//
// A page that follows a feed has regions. Whenever its socket brings news, its script fetches them again and patches them in.
package monitor

import (
	"embed"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "monitor", Files: files}

func at(path string) ui.Where { return ui.Where{Path: "/live" + path, Needs: api.Viewer, Nav: ui.Live} }

// named is the query of a feed's page.
type named struct {
	Watch   string `query:"watch"`
	Capture string `query:"capture"`
}
