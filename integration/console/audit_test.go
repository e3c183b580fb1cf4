//go:build integration

package console_test

import (
	"testing"

	"github.com/tieout/tieout/internal/server/servertest"
)

func TestAuditLog(t *testing.T) {
	b := signedIn(t, servertest.Start(t), servertest.Approver)
	b.Go("/w/default/audit")
	b.Press("Verify")
	b.Press("Verify")
	b.Sees("The check has ended.")
	b.Shot("audit")
}
