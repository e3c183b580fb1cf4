package task

import (
	"fmt"

	"github.com/tieout/tieout/internal/digest"
)

// Token is Key for the world outside: 32 hex digits that no task of other books, workspaces or flows has.
func (r *Run) Token() string {
	return digest.Of(fmt.Appendf(nil, "%q", []string{r.Books.ID(), r.Workspace, string(r.Environment), r.Flow, r.Key}))[:32]
}
