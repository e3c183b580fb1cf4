// Package signin is the pages for signing in, one's own account, and the server's accounts.
package signin

import (
	"embed"

	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its pages.
var Console = &ui.Section{Name: "signin", Files: files}

func init() {
	ui.Page(Console, ui.Where{Path: "/sign-in", Needs: api.Anyone}, showSignIn)
	ui.Page(Console, ui.Where{Path: accounts.CallbackPath, Needs: api.Anyone}, arrive)
	ui.Page(Console, ui.Where{Path: accounts.SetUpPath, Needs: api.Anyone}, showSetUp)
	ui.Page(Console, ui.Where{Path: accounts.InvitationPath, Needs: api.Anyone}, showInvitation)
	ui.Page(Console, ui.Where{Path: accounts.ResetPath, Needs: api.Anyone}, showReset)
	ui.Page(Console, ui.Where{Path: "/{$}", Needs: api.SignedIn, Nav: ui.Today}, showStart)
	ui.Page(Console, ui.Where{Path: "/account", Needs: api.SignedIn, Nav: ui.Account}, showOwn)
	ui.Page(Console, ui.Where{Path: "/server", Needs: api.ServerAdministrator, Nav: ui.Server}, showAccounts)
	ui.Page(Console, ui.Where{Path: "/server/accounts/{name}", Needs: api.ServerAdministrator, Nav: ui.Server}, showAccount)
	ui.Page(Console, ui.Where{Path: "/server/log", Needs: api.ServerAdministrator, Nav: ui.Server}, showLog)
}
