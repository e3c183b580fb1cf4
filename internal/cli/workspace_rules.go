package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

func (f *workspaceFlags) members() *cobra.Command {
	cmd := f.command("members", "List, add and remove members", cobra.NoArgs, func(ctx context.Context, s books.Session, _ []string) (workspaceAnswer, error) {
		return workspace.ListMembers(ctx, s)
	})
	var roles []string
	add := f.founding(f.command("add NAME", "Give a person roles; the first member also becomes an administrator", cobra.ExactArgs(1),
		func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
			return workspace.AddMember(ctx, s, args[0], roles...)
		}))
	add.Flags().StringSliceVar(&roles, "role", nil, "give the `ROLES`: viewer, operator, developer, approver or administrator (default: viewer)")
	remove := f.command("remove NAME", "Remove a member with their grants, or take roles from one", cobra.ExactArgs(1),
		func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
			return workspace.RemoveMember(ctx, s, args[0], roles...)
		})
	remove.Flags().StringSliceVar(&roles, "role", nil, "take only the `ROLES`")
	f.remotely(add, func(r *remote) (worded, error) { return r.addMember(roles) })
	f.remotely(remove, func(r *remote) (worded, error) {
		return relay(r, admin.RemoveMember, &admin.RemoveMemberInput{Name: r.args[0], Roles: roles})
	})
	cmd.AddCommand(add, remove)
	return f.remotely(cmd, (*remote).listMembers)
}

func (f *workspaceFlags) grants() []*cobra.Command {
	changing := func(verb, short, preposition string, do func(context.Context, books.Session, workspace.Granting) (*workspace.Change, error),
		op *api.Op[admin.GrantInput, workspace.Change]) *cobra.Command {
		var g workspace.Granting
		cmd := f.command(verb+" PRIVILEGES [TABLE...] --"+preposition+" WHO", short, cobra.MinimumNArgs(1),
			func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
				g.Privileges, g.Tables = strings.Split(args[0], ","), args[1:]
				return do(ctx, s, g)
			})
		cmd.Long = short + `.

The privileges are read, write and sensitive, and none includes another. In a table's
name * is any text, as in 'dw.*' or 'shop:public.*'. Alone it is every table.`
		cmd.Flags().StringSliceVar(&g.To, preposition, nil, "`WHO`: members, or roles as in role:developer")
		cmd.Flags().StringSliceVar(&g.Plans, "plan", nil, "on the marked fields of the plan `NAME`")
		cmd.Flags().StringVar(&g.Environment, "env", "", "only in `NAME`: production or development (default: both)")
		return f.remotely(cmd, func(r *remote) (worded, error) {
			g.Privileges, g.Tables = strings.Split(r.args[0], ","), r.args[1:]
			return r.grant(op, g)
		})
	}
	return []*cobra.Command{
		f.remotely(f.command("grants", "List the grants", cobra.NoArgs, func(ctx context.Context, s books.Session, _ []string) (workspaceAnswer, error) {
			return workspace.ListGrants(ctx, s)
		}), (*remote).listGrants),
		changing("grant", "Let members or roles read or write tables, or see sensitive columns", "to", workspace.GrantTo, admin.Grant),
		changing("revoke", "Remove grants, named as they were made", "from", workspace.Revoke, admin.Revoke),
	}
}

func (f *workspaceFlags) sensitive() *cobra.Command {
	e := task.Production
	cmd := f.command("sensitive", "List and mark sensitive columns", cobra.NoArgs, func(ctx context.Context, s books.Session, _ []string) (workspaceAnswer, error) {
		return workspace.ListSensitive(ctx, s, e)
	})
	addSiteFlag(cmd, &e, "list the derived columns of")
	var encrypt bool
	marking := func(verb, short, as string) *cobra.Command {
		m := workspace.Marking{As: as}
		cmd := f.command(verb+" TABLE.COLUMN...", short, cobra.MinimumNArgs(1), func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
			if m.Columns = args; encrypt {
				m.As = access.Encrypted
			}
			return workspace.Mark(ctx, s, m)
		})
		cmd.Flags().StringVar(&m.Plan, "plan", "", "take the arguments for fields of the plan `NAME`")
		return f.remotely(cmd, func(r *remote) (worded, error) {
			if m.Columns = r.args; encrypt {
				m.As = access.Encrypted
			}
			return r.mark(m)
		})
	}
	add := f.founding(marking("add", "Mask columns, and all that is made from them, for those without the grant", access.Masked))
	add.Flags().BoolVar(&encrypt, "encrypt", false, "also store their values encrypted")
	cmd.AddCommand(add, marking("remove", "Remove the marks of columns", ""),
		marking("clear", "Say that derived columns give nothing away, and need no mask", access.Cleared))
	return f.remotely(cmd, func(r *remote) (worded, error) {
		return relay(r, admin.ListSensitive, &admin.InEnvironment{Environment: string(e)})
	})
}
