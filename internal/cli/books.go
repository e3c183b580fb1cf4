package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

// upkeepFlags are those that all the commands under "books" share.
type upkeepFlags struct {
	booksFlags
	asJSON bool
}

type upkeepAnswer interface{ WriteText(io.Writer) error }

// answer does some work on the books, and prints what it returns.
func (f *upkeepFlags) answer(cmd *cobra.Command, work func(context.Context, books.Session) (upkeepAnswer, error)) error {
	return f.with(cmd, func(ctx context.Context, s books.Session) error {
		answer, err := work(ctx, s)
		if err != nil {
			return err
		}
		return present(cmd.OutOrStdout(), answer, f.asJSON)
	})
}

func (f *upkeepFlags) addFiles(cmd *cobra.Command) {
	cmd.Flags().Var((*folderFlag)(&f.options.Files), "files", "keep the bulk files of new books in `PLACE`: a folder, or s3://bucket/prefix")
}

func addRetentionFlag(cmd *cobra.Command, to **upkeep.Retention) {
	cmd.Flags().Func("retention", "keep a date's files for `DAYS` before its series' latest date, as in 400d, or forever", func(text string) error {
		*to = new(upkeep.Retention)
		return (*to).UnmarshalText([]byte(text))
	})
}

func booksCommand() *cobra.Command {
	f := new(upkeepFlags)
	cmd := &cobra.Command{
		Use:   "books",
		Short: "Set up, prune, back up and restore the books",
		Example: `  tieout books init --books books --retention 400d
  tieout books backup monday.backup --books books
  tieout books restore monday.backup --books postgres://clerk@db/finance --files s3://ledger/books`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f.add(cmd)
	cmd.PersistentFlags().BoolVar(&f.asJSON, "json", false, "print the answer as JSON")
	cmd.AddCommand(f.initCommand(), f.remotely(f.infoCommand(), relaying(admin.DescribeBooks)), f.setCommand(),
		f.remotely(f.pruneCommand(), relaying(admin.Prune)), f.remotely(f.backupCommand(), (*remote).backUp), f.restoreCommand())
	return cmd
}

func (f *upkeepFlags) initCommand() *cobra.Command {
	var settings upkeep.Settings
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Start new books",
		Long: `Start new books, and show them. The first run does so too, with the defaults:
files are kept for ever, inside the books' folder or, for PostgreSQL, in this
user's data folder. Repeating it changes nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.options.Create = true
			return f.answer(cmd, func(ctx context.Context, s books.Session) (upkeepAnswer, error) {
				return upkeep.Init(ctx, s, settings.Retention)
			})
		},
	}
	f.addFiles(cmd)
	addRetentionFlag(cmd, &settings.Retention)
	return cmd
}

func (f *upkeepFlags) infoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "info",
		Short: "Show the books' settings and sizes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.answer(cmd, func(ctx context.Context, s books.Session) (upkeepAnswer, error) { return upkeep.Describe(ctx, s) })
		},
	}
}

func (f *upkeepFlags) setCommand() *cobra.Command {
	var settings upkeep.Settings
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Change the workspace's retention, or say where the files have moved",
		Long: `Change a setting. A shorter retention removes files at the next run or prune, and
dates past it can then be neither restated nor settled.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if settings == (upkeep.Settings{}) {
				return errors.New("nothing to set; give --retention or --files")
			}
			return f.answer(cmd, func(ctx context.Context, s books.Session) (upkeepAnswer, error) { return upkeep.Set(ctx, s, settings) })
		},
	}
	addRetentionFlag(cmd, &settings.Retention)
	cmd.Flags().Var((*folderFlag)(&settings.Files), "files", "find the bulk files in `PLACE`, to which you have moved or copied them")
	return f.remotely(cmd, func(r *remote) (worded, error) { return r.setBooks(settings) }, "files")
}

func (f *upkeepFlags) pruneCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "prune",
		Short: "Remove files past retention, and those that killed runs left",
		Long: `Remove the files of the workspace's dates that are past retention, and all files
that no workspace needs. Breaks, figures, settlements and the log stay. It is
safe while the books are in use.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.answer(cmd, func(ctx context.Context, s books.Session) (upkeepAnswer, error) { return upkeep.Prune(ctx, s) })
		},
	}
}

func oneBackup(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" || args[0] == "-" {
		return fmt.Errorf("name the file of one backup, as in: %s books.backup", cmd.CommandPath())
	}
	return nil
}

func (f *upkeepFlags) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all workspaces and their files to one file",
		Long: `Write all workspaces as they are at one moment, with the files that they keep,
while the books stay in use. FILE appears whole or not at all.`,
		Args: oneBackup,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.answer(cmd, func(ctx context.Context, s books.Session) (upkeepAnswer, error) {
				return upkeep.Backup(ctx, s, args[0])
			})
		},
	}
}

func (f *upkeepFlags) restoreCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into new books, or in the place of what books hold",
		Long: `Check a backup, and put it into books of either kind, whole or not at all. They
must be new or empty, unless --replace is given. Those who are using them see
the old contents or the new.

Settlements approved after the backup are forgotten, and their rows would be
paid again.`,
		Args: oneBackup,
		RunE: func(cmd *cobra.Command, args []string) error {
			if remote, err := f.isRemote(cmd); remote || err != nil {
				return f.with(cmd, nil) // which refuses
			}
			ctx, stop := interruptible(cmd.Context())
			archive, err := upkeep.OpenArchive(ctx, args[0]) // first, so that a bad one makes no books
			if stop(); err != nil {
				return conclude(cmd, err, false)
			}
			defer archive.Close()
			f.options.Create = true
			return f.answer(cmd, func(ctx context.Context, s books.Session) (upkeepAnswer, error) {
				return upkeep.Restore(ctx, s, archive, replace)
			})
		},
	}
	f.addFiles(cmd)
	cmd.Flags().BoolVar(&replace, "replace", false, "lose what the books hold now, in all workspaces")
	return cmd
}
