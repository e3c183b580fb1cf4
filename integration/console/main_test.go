//go:build integration

// These tests take the console's main journeys in Chromium.
package console_test

import (
	"testing"

	"github.com/tieout/tieout/integration/browser"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/server/servertest"
)

// signedIn opens someone's browser.
func signedIn(t *testing.T, s *servertest.Server, who string) *browser.Tab {
	return browser.Open(t, s.URL, s.Cookie(who))
}
