//go:build cgo

package engine

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tieout/tieout/internal/connect/duck"
)

// init comes before main, so that any program is an owner without a line of its own.
func init() {
	duck.Linked = true
	if brief := os.Getenv(duck.BriefVariable); brief != "" {
		if err := own(brief); err != nil {
			fmt.Println(strings.Join(strings.Fields(err.Error()), " "))
			os.Exit(1)
		}
		os.Exit(0)
	}
}

type owner struct {
	duck.Brief
	db     *sql.DB
	claims claims

	mu    sync.Mutex
	locks map[string]*session
}

func own(brief string) error {
	// A signal to the whole group is for the parent, which ends its work first.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	o := &owner{locks: map[string]*session{}}
	if err := json.Unmarshal([]byte(brief), &o.Brief); err != nil {
		return err
	}
	ctx, end := context.WithCancel(context.Background())
	defer end()
	o.claims = claims{held: map[net.Conn]bool{parent: true}, end: end}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		o.claims.drop(parent)
		<-ctx.Done()
		time.Sleep(time.Minute)
		os.Exit(1)
	}()
	if err := o.open(ctx); err != nil {
		return err
	}
	file, err := os.Stat(o.Path)
	if err != nil {
		return err
	}
	go o.endWithout(file)
	listener, err := o.listen(ctx)
	if err != nil {
		return err
	}
	fmt.Print(duck.Ready)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var sessions sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if err == nil {
			sessions.Go(func() { o.serve(ctx, conn) })
		} else if ctx.Err() != nil {
			break
		} else {
			time.Sleep(50 * time.Millisecond) // until another session frees a descriptor
		}
	}
	sessions.Wait()
	// The folder goes while the file is still locked, and so before another owner makes it.
	return errors.Join(os.RemoveAll(o.Folder), o.db.Close())
}

// open attaches the file to an empty database, since the driver would read its path as a URL.
func (o *owner) open(ctx context.Context) error {
	attached := false
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false&autoload_known_extensions=false", func(c driver.ExecerContext) (err error) {
		if attached {
			_, err = c.ExecContext(ctx, "use "+duck.Catalogue, nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	o.db = sql.OpenDB(connector)
	o.db.SetMaxIdleConns(0) // a session's end is that of its transaction
	mode := "read_write"
	if o.ReadOnly {
		mode = "read_only"
	}
	for _, statement := range []string{
		fmt.Sprintf("set global memory_limit = '%dB'", o.Memory),
		"set global temp_directory = " + duck.Literal(filepath.Join(o.Folder, "scratch")),
		"set global TimeZone = 'UTC'",
		"set global Calendar = 'gregorian'",
		"set global allow_community_extensions = false",
		"set global allow_persistent_secrets = false",
		fmt.Sprintf("attach %s as %s (type duckdb, %s)", duck.Literal(o.Path), duck.Catalogue, mode),
		"set global enable_external_access = false",
		"set global lock_configuration = true",
	} {
		if _, err := o.db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	attached = true
	return nil
}

// listen is for the one who has the file's lock. Only this user can enter the folder.
func (o *owner) listen(ctx context.Context) (net.Listener, error) {
	if !o.ReadOnly {
		if err := errors.Join(os.RemoveAll(o.Folder), os.Mkdir(o.Folder, 0o700)); err != nil {
			return nil, err
		}
	}
	if err := os.Chdir(o.Folder); err != nil { // the whole path may be too long for a socket
		return nil, err
	}
	return new(net.ListenConfig).Listen(ctx, "unix", duck.SocketName)
}

// endWithout ends the process if the file is removed or replaced, since nobody would see what is written after that.
func (o *owner) endWithout(file os.FileInfo) {
	for range time.Tick(time.Second) {
		if now, err := os.Stat(o.Path); errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(file, now) {
			die("the file was removed or replaced")
		}
	}
}

func die(why string) {
	fmt.Fprintln(os.Stderr, why)
	os.Exit(1)
}
