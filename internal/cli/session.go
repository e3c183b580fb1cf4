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
	serverFlags
}

// add gives the flags to a command and to those below it.
func (f *booksFlags) add(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.Var(&f.where, "books", "the books: a `DIR`, or a postgres:// URL (default: $TIEOUT_BOOKS)")
	f.addServer(flags, "in place of --books, work through the server at `URL`, with a token in $TIEOUT_TOKEN (default: $TIEOUT_SERVER)")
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

var errBooksAndServer = errors.New("--books and --server each say where the books are; give one")

// isRemote reports whether the books are a server's. A flag wins over the environment.
func (f *booksFlags) isRemote(cmd *cobra.Command) (bool, error) {
	switch {
	case f.url != "" && f.where != "":
		return false, errBooksAndServer
	case f.url != "":
		return true, nil
	case f.where != "" || os.Getenv("TIEOUT_SERVER") == "" || cmd.Flags().Lookup("server") == nil:
		return false, refuseServerOnly(cmd)
	case os.Getenv("TIEOUT_BOOKS") != "":
		return false, errors.New("TIEOUT_BOOKS and TIEOUT_SERVER are both set; say which is meant, with --books or --server")
	}
	return true, nil
}

// named reports whether there are books to work on, here or on a server.
func (f *booksFlags) named() bool {
	return cmp.Or(string(f.where), string(f.url), os.Getenv("TIEOUT_BOOKS"), os.Getenv("TIEOUT_SERVER")) != ""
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

// with runs a command's work on the books, or its twin on a server, and reports its failure.
func (f *booksFlags) with(cmd *cobra.Command, work func(context.Context, books.Session) error) error {
	if remote, err := f.isRemote(cmd); err != nil {
		return err
	} else if remote {
		return f.onServer(cmd, f.workspace)
	}
	if f.where == "" && os.Getenv("TIEOUT_BOOKS") == "" {
		return errors.New("no books were named; give --books DIR or --books postgres://…, or set TIEOUT_BOOKS; for a server, give --server URL")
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
