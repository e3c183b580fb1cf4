package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

// forServer returns the session in which what holds for all workspaces is logged.
func forServer(s books.Session) books.Session {
	s.Workspace = accounts.Workspace
	return s
}

func (f *workspaceFlags) hosts() *cobra.Command {
	cmd := f.command("hosts", "List, allow and remove the hosts that served books may reach", cobra.NoArgs,
		func(ctx context.Context, s books.Session, _ []string) (workspaceAnswer, error) {
			return workspace.ListHosts(ctx, forServer(s))
		})
	var h workspace.Host
	allow := f.founding(f.command("allow HOST[:PORT]", "Let plans and flows reach a name, *.name, an address or a range", cobra.ExactArgs(1),
		func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
			h.Host = args[0]
			return workspace.AllowHost(ctx, forServer(s), h)
		}))
	allow.Flags().BoolVar(&h.Private, "private", false, "let the name lead to private addresses")
	allow.Flags().StringVar(&h.Note, "note", "", "`TEXT` that says what it is for")
	remove := f.command("remove HOST[:PORT]", "Take a host off the list, named as it was allowed", cobra.ExactArgs(1),
		func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
			return workspace.RemoveHost(ctx, forServer(s), args[0], h.Workspace)
		})
	for _, changing := range []*cobra.Command{allow, remove} {
		changing.Flags().StringVar(&h.Workspace, "only", "", "for the workspace `NAME` alone (default: all)")
	}
	f.remotely(allow, func(r *remote) (worded, error) {
		h.Host = r.args[0]
		return relay(r, admin.AllowHost, &admin.AllowHostInput{Body: h})
	})
	f.remotely(remove, func(r *remote) (worded, error) {
		return relay(r, admin.RemoveHost, &admin.RemoveHostInput{Host: r.args[0], Workspace: h.Workspace})
	})
	cmd.AddCommand(allow, remove)
	return f.remotely(cmd, (*remote).listHosts)
}

func (f *workspaceFlags) unconfine() *cobra.Command {
	return f.command("unconfine", "Undo the confinement that tieout serve has put on all workspaces", cobra.NoArgs,
		func(ctx context.Context, s books.Session, _ []string) (workspaceAnswer, error) {
			return workspace.Unserve(ctx, forServer(s))
		})
}
