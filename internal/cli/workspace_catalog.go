package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/routes/tables"
)

func catalogCommand() *cobra.Command {
	f, e := new(workspaceFlags), task.Production
	cmd := f.command("catalog [TABLE]", "List tables with their columns, owners and freshness", cobra.MaximumNArgs(1),
		func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
			return workspace.Tables(ctx, s, e, strings.Join(args, ""))
		})
	cmd.Aliases = []string{"catalogue"}
	cmd.Example = `  tieout catalog --books books
  tieout catalog dw.daily --books books --env development
  tieout catalog declare shop:public.orders --owner li --books books`
	f.add(cmd)
	addSiteFlag(cmd, &e, "list the tables of")
	cmd.AddCommand(
		f.founding(f.describing("declare", "Make known a table that no flow writes, so that flows may read it", workspace.Declare, tables.Declare)),
		f.describing("describe", "Say who owns a table, and what it and its columns hold", workspace.Describe, tables.Describe),
		f.remotely(f.command("forget TABLE", "Take a table out of the catalogue; its data stays", cobra.ExactArgs(1),
			func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
				return workspace.Forget(ctx, s, args[0])
			}), func(r *remote) (worded, error) { return relay(r, tables.Forget, &tables.ForgetInput{Name: r.args[0]}) }))
	return f.remotely(cmd, func(r *remote) (worded, error) { return r.catalog(e) })
}

func (f *workspaceFlags) describing(verb, short string, do func(context.Context, books.Session, string, workspace.Description) (*workspace.Change, error),
	op *api.Op[tables.DescribeInput, workspace.Change]) *cobra.Command {
	var d workspace.Description
	var columns []string
	described := func() workspace.Description {
		for _, typed := range columns {
			head, about, _ := strings.Cut(typed, "=")
			name, kind, _ := strings.Cut(head, ":")
			d.Columns = append(d.Columns, workspace.Column{Name: strings.TrimSpace(name), Type: strings.TrimSpace(kind), About: strings.TrimSpace(about)})
		}
		return d
	}
	cmd := f.command(verb+" TABLE", short, cobra.ExactArgs(1), func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
		return do(ctx, s, args[0], described())
	})
	cmd.Flags().StringVar(&d.Owner, "owner", "", "the `NAME` of who answers for it")
	cmd.Flags().StringVar(&d.About, "about", "", "`TEXT` that says what it holds")
	cmd.Flags().StringArrayVar(&columns, "column", nil, "a column, as `NAME[:TYPE][=TEXT]`; repeat it for each")
	return f.remotely(cmd, func(r *remote) (worded, error) { return r.describeTable(op, described()) })
}
