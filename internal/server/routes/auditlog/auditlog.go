// Package auditlog is the API for the log of the books.
package auditlog

import (
	"net/http"

	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/server/api"
)

// All are its endpoints.
var All = []api.Endpoint{Verify}

// VerifyInput says how far to check.
type VerifyInput struct {
	Body struct {
		Head  string `json:"head,omitempty" doc:"A hash that an earlier check gave, which the log must still have"`
		Quick bool   `json:"quick,omitempty" doc:"Check only that kept files are there with their lengths"`
	}
}

// Verify checks the log against the books.
var Verify = api.Define(api.Route{
	ID: "verify-audit-log", Method: http.MethodPost, Path: "/audit/verify", ReadOnly: true, Area: api.Audit, Needs: api.Approver,
	Summary: "Check that the log is whole, and that the books agree with it",
}, func(c *api.Call, in *VerifyInput) (*audit.Verdict, error) {
	return audit.Verify(c, c.Session, audit.Options{Head: in.Body.Head, Quick: in.Body.Quick, Memory: 128 << 20})
})
