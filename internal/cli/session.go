package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/connect"
)

// booksFlags say which books a command works on, and who is at work.
type booksFlags struct {
	where            folderFlag
	workspace, actor string
	options          books.Options
	resolver         connect.Resolver
}

// add gives the flags to a command and to those below it.
func (f *booksFlags) add(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.Var(&f.where, "books", "the books: a `DIR`, or a postgres:// URL (default: $TIEOUT_BOOKS)")
	flags.StringVar(&f.resolver.Connections, "connections", "", "read named connections from `FILE` (default: $TIEOUT_CONNECTIONS, or the user's own)")
	f.addIdentity(cmd)
}

func (f *booksFlags) addIdentity(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.workspace, "workspace", "", "work in the workspace `NAME` of the books (default: $TIEOUT_WORKSPACE, or default)")
	flags.StringVar(&f.actor, "actor", "", "the `NAME` of who is acting, for the log and for approvals (default: $TIEOUT_ACTOR, or your login)")
}

func (f *booksFlags) actorName() string {
	actor := cmp.Or(f.actor, os.Getenv("TIEOUT_ACTOR"))
	if actor == "" {
		if login, err := user.Current(); err == nil {
			actor = login.Username
		}
	}
	return actor
}

// open returns a session, whose books the caller must close.
func (f *booksFlags) open(ctx context.Context) (books.Session, error) {
	f.options.Resolver = &f.resolver
	b, err := books.Open(ctx, cmp.Or(string(f.where), os.Getenv("TIEOUT_BOOKS")), f.options)
	if err != nil {
		return books.Session{}, err
	}
	s, err := b.Session(cmp.Or(f.workspace, os.Getenv("TIEOUT_WORKSPACE"), books.DefaultWorkspace), f.actorName())
	if err != nil {
		return books.Session{}, errors.Join(err, b.Close())
	}
	return s, nil
}

// with runs a command's work on the books, and reports its failure.
func (f *booksFlags) with(cmd *cobra.Command, work func(context.Context, books.Session) error) error {
	if f.where == "" && os.Getenv("TIEOUT_BOOKS") == "" {
		return errors.New("no books were named; give --books DIR or --books postgres://…, or set TIEOUT_BOOKS")
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	s, err := f.open(ctx)
	if err == nil {
		defer func() { _ = s.Close() }() // whatever was committed is durable already
		err = work(ctx, s)
	}
	if _, said := errors.AsType[exitStatus](err); err == nil || said {
		return err
	}
	if ctx.Err() != nil {
		err = errors.New("stopped; a change to the books is made whole or not at all")
	}
	printError(cmd.ErrOrStderr(), err)
	return exitStatus(exitFailed)
}
