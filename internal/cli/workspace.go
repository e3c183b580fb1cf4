package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

// workspaceFlags are those of one family of commands.
type workspaceFlags struct {
	booksFlags
	asJSON bool
}

type workspaceAnswer interface{ WriteText(io.Writer) error }

func (f *workspaceFlags) add(cmd *cobra.Command) {
	f.booksFlags.add(cmd)
	cmd.PersistentFlags().BoolVar(&f.asJSON, "json", false, "print JSON")
}

// command returns one that prints the answer of an operation.
func (f *workspaceFlags) command(use, short string, args cobra.PositionalArgs, do func(context.Context, books.Session, []string) (workspaceAnswer, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		return f.with(cmd, func(ctx context.Context, s books.Session) error {
			answer, err := do(ctx, s, args)
			if err != nil {
				return err
			}
			return present(cmd.OutOrStdout(), answer, f.asJSON)
		})
	}}
}

// founding lets a command start the books, since it may well be the first.
func (f *workspaceFlags) founding(cmd *cobra.Command) *cobra.Command {
	cmd.PreRun = func(*cobra.Command, []string) { f.options.Create = true }
	return cmd
}

// siteFlag is an environment, and "" until one is named.
type siteFlag task.Environment

func (e *siteFlag) String() string { return string(*e) }
func (e *siteFlag) Type() string   { return "string" }

func (e *siteFlag) Set(name string) error {
	parsed, err := workspace.ParseEnvironment(name)
	*e = siteFlag(parsed)
	return err
}

func addSiteFlag(cmd *cobra.Command, e *task.Environment, usage string) {
	cmd.Flags().Var((*siteFlag)(e), "env", usage+" `NAME`: production or development")
}

func workspaceCommands() []*cobra.Command {
	f := new(workspaceFlags)
	show := func(ctx context.Context, s books.Session, _ []string) (workspaceAnswer, error) {
		return workspace.Show(ctx, s)
	}
	cmd := f.command("workspace", "Set up environments, members, grants and sensitive columns", cobra.NoArgs, show)
	cmd.Long = `Set up a workspace's environments, members, grants and sensitive columns.

None of it is needed to run a flow. Roles and grants begin with the first member,
and confinement with a home. Every change is in the log.`
	cmd.Example = `  tieout workspace members add ann --books books
  tieout workspace members add li --role developer --books books
  tieout workspace grant read,write 'dw.*' --to role:developer --books books
  tieout workspace set --env production --home /srv/night --books books`
	f.add(f.remotely(cmd, relaying(admin.Show)))
	cmd.AddCommand(f.remotely(f.command("show", "Show both environments, and all the rules", cobra.NoArgs, show), relaying(admin.Show)),
		f.set(), f.members(), f.sensitive(), f.hosts(), f.unconfine())
	cmd.AddCommand(f.grants()...)
	cmd.AddCommand(f.remotely(f.command("key FILE", "Make the key of encrypted columns in a place of your choice, or say where it has moved", cobra.ExactArgs(1),
		func(ctx context.Context, s books.Session, args []string) (workspaceAnswer, error) {
			return workspace.PlaceKey(ctx, s, args[0])
		}), (*remote).placeKey))
	return []*cobra.Command{cmd, catalogCommand()}
}

func (f *workspaceFlags) set() *cobra.Command {
	var e task.Environment
	var setting workspace.Setting
	cmd := f.founding(f.command("set --env NAME", "Change an environment's home, connections, warehouse, schemas or capacity", nil,
		func(ctx context.Context, s books.Session, _ []string) (workspaceAnswer, error) {
			return workspace.Set(ctx, s, e, setting)
		}))
	cmd.Long = cmd.Short + `.

Here --connections gives the environment its own connections file. An empty path or list brings back a default.`
	flags := cmd.Flags()
	flags.SortFlags = false
	addSiteFlag(cmd, &e, "change the environment")
	home := flags.String("home", "", "start relative paths in `DIR`, and confine flows to it")
	connections := flags.String("connections", "", "give flows the connections in `FILE`, and no others")
	warehouse := flags.String("warehouse", "", "keep the DuckDB tables in `FILE`")
	var memory int64
	flags.Var((*sizeFlag)(&memory), "memory", "let the warehouse's DuckDB, which all tasks share, spill to disk past `SIZE` (default 512MiB)")
	flags.StringToStringVar(&setting.Schemas, "schema", nil, "give a schema another real name, as in `dw=dw_dev`; dw= removes that")
	secrets := flags.StringSlice("secrets", nil, "let flows read the environment variables `NAMES`, in which * is any text")
	slots := flags.Int("slots", 0, "let `N` tasks work at once (default 8)")
	reserved := flags.Int("reserved", 0, "keep `N` of the slots for core work (default: a quarter)")
	commands := flags.Bool("commands", false, "allow command tasks; --commands=false forbids them again")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		given := len(setting.Schemas)
		for name, take := range map[string]func(){
			"home": func() { setting.Home = home }, "connections": func() { setting.Connections = connections },
			"warehouse": func() { setting.Warehouse = warehouse }, "secrets": func() { setting.Secrets = secrets }, "memory": func() { setting.Memory = &memory },
			"slots": func() { setting.Slots = slots }, "reserved": func() { setting.Reserved = reserved }, "commands": func() { setting.Commands = commands },
		} {
			if flags.Changed(name) {
				take()
				given++
			}
		}
		switch {
		case len(args) > 0:
			return fmt.Errorf("set takes only flags, and not %q; to turn one off, write it as --commands=false", args[0])
		case e == "":
			return errors.New("say which environment, with --env production or --env development")
		case given == 0:
			return errors.New("nothing was given to set")
		case flags.Changed("slots") && *slots < 1:
			return errors.New("give --slots a number from 1 up")
		}
		return nil
	}
	return f.remotely(cmd, func(r *remote) (worded, error) { return r.setEnvironment(e, setting) }, "connections", "memory")
}
