// Package duck reaches a DuckDB file through the one child process that owns it, so that
// neither DuckDB's crashes nor its memory are the caller's.
//
// The child is the running program, started again. A program can be one if it imports the package
// engine, which is the only cgo. All others, however many, speak to it through a socket beside the file.
package duck

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// DefaultMemory is an owner's limit in bytes.
const DefaultMemory = 512 << 20

// How long a file that another program holds is waited for, and how long an owner may take to close it.
const (
	lockPatience  = 5 * time.Second
	closePatience = 30 * time.Second
)

// Options say how a file is opened if nobody owns it yet.
type Options struct {
	// ReadOnly shares the file with other readers, and does not make it.
	ReadOnly bool
	Memory   int64
	// Confined is for a workspace's warehouse, which many tasks and processes use at once. Its SQL reaches no other file,
	// and its owner lasts until the last of them has closed it. The resolver is asked on behalf of the connection Warehouse.
	Confined bool
}

// Warehouse is the connection for which a confined file is asked about, so that a policy can keep all others from the file.
const Warehouse = "warehouse"

// DB is a pool of sessions, whose values all come as text. It is of no more use once the owner has ended.
type DB struct {
	*sql.DB
	socket  string
	child   *child
	private string // a folder to remove
	claim   *session
}

// Open connects to a file's owner. If there is none it starts one, which ends with Close or with this process.
func Open(ctx context.Context, r *connect.Resolver, path string, o Options) (_ *DB, err error) {
	if o.Confined {
		path, err = r.PathFor(&connect.Connection{Name: Warehouse}, path)
	} else {
		path, err = r.Path(path, !o.ReadOnly)
	}
	if err != nil {
		return nil, err
	}
	if strings.Contains(path, "?") {
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "DuckDB takes ? in a path for the start of options", Mend: "choose a path without one"}
	}
	patience, reach := lockPatience, (*DB).PingContext
	if o.Confined { // the last owner may still be closing the file
		patience, reach = closePatience, (*DB).stake
	}
	switch {
	case o.ReadOnly:
		_, err = os.Stat(path)
	case o.Confined:
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	default:
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "the file cannot be opened: " + disk.Cause(err).Error(), Mend: "check the path", Cause: err}
	}
	for began := time.Now(); ; {
		db := &DB{socket: filepath.Join(path+".owner", SocketName)}
		db.DB = sql.OpenDB(connector{db})
		if err = reach(db, ctx); err != nil && ctx.Err() == nil {
			err = db.start(ctx, path, o)
		}
		if err == nil {
			return db, nil
		}
		_ = db.Close()
		refusal, refused := errors.AsType[*Error](err)
		if !refused {
			return nil, err
		}
		mend := "check that it is a DuckDB file, and that you may write in its folder"
		if strings.Contains(refusal.Message, "lock on file") {
			if mend = "close the program that has it open; tieout query reads it beside a watch of the same user"; time.Since(began) < patience {
				time.Sleep(50 * time.Millisecond)
				continue
			}
		}
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "DuckDB cannot open it: " + refusal.Message, Mend: mend}
	}
}

func (db *DB) start(ctx context.Context, path string, o Options) (err error) {
	if !Linked {
		return &fault.Error{
			Place: fault.Place{File: path}, Problem: "this program was built without DuckDB",
			Mend: "build tieout with CGO_ENABLED=1 and a C compiler, or use a PostgreSQL or MySQL warehouse",
		}
	}
	if o.Confined { // an owner that only read would shut the writers out
		if db.child, err = spawn(ctx, Brief{Path: path, Folder: filepath.Dir(db.socket), Memory: cmp.Or(o.Memory, DefaultMemory), Confined: true}); err != nil {
			return err
		}
		return db.stake(ctx)
	}
	if o.ReadOnly { // nobody must take this one for the writer
		if db.private, err = os.MkdirTemp("", "tieout-"); err != nil {
			return err
		}
		db.socket = filepath.Join(db.private, SocketName)
	}
	db.child, err = spawn(ctx, Brief{Path: path, Folder: filepath.Dir(db.socket), ReadOnly: o.ReadOnly, Memory: cmp.Or(o.Memory, DefaultMemory)})
	return err
}

// Close ends the sessions, and the owner if Open started it. A confined one ends when its last user closes it.
func (db *DB) Close() error {
	err := db.DB.Close()
	db.giveUp()
	if db.child != nil {
		db.child.stop(closePatience)
	}
	if db.private != "" {
		err = errors.Join(err, os.RemoveAll(db.private))
	}
	return err
}

// child is an owner. Unless it is shared, it ends when its standard input does, and so however this process ends.
type child struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	ended    chan struct{}
	said     firstWords
	shared   bool
}

func spawn(ctx context.Context, b Brief) (*child, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	brief, _ := json.Marshal(b) // it holds only text and numbers
	c := &child{cmd: exec.Command(program), ended: make(chan struct{}), shared: b.Confined}
	if c.shared {
		detach(c.cmd)
	}
	c.cmd.Args = []string{os.Args[0], "duckdb-owner", b.Path} // only for ps
	c.cmd.Env, c.cmd.Stderr = []string{BriefVariable + "=" + string(brief)}, &c.said
	for _, name := range []string{"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PATH", "SystemRoot"} { // and no secret
		if value, set := os.LookupEnv(name); set {
			c.cmd.Env = append(c.cmd.Env, name+"="+value)
		}
	}
	if c.lifeline, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := c.cmd.StdoutPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the process for %s: %w", b.Path, err)
	}
	answer := make(chan string, 1)
	go func() {
		defer close(c.ended)
		line, _ := bufio.NewReader(out).ReadString('\n')
		answer <- line
		_ = c.cmd.Wait() // ProcessState has it
	}()
	select {
	case line := <-answer:
		if line == Ready {
			return c, nil
		}
		c.shared = false
		c.stop(time.Second)
		return nil, &Error{Message: cmp.Or(strings.TrimSpace(line), c.epitaph())}
	case <-ctx.Done():
		c.stop(0)
		return nil, context.Cause(ctx)
	}
}

// self names this very program, even if an upgrade has put another in its place.
func self() (string, error) {
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil {
		return running, nil
	}
	return os.Executable()
}

func (c *child) stop(patience time.Duration) {
	if _ = c.lifeline.Close(); c.shared { // others may be using it
		return
	}
	select {
	case <-c.ended:
	case <-time.After(patience):
		_ = c.cmd.Process.Kill() // what was committed is in its log
		<-c.ended
	}
}

// epitaph says how the child ended, or is "" if it has not.
func (c *child) epitaph() string {
	select {
	case <-c.ended:
		first, _, _ := strings.Cut(string(c.said), "\n")
		return strings.TrimSpace(c.cmd.ProcessState.String() + " " + first)
	case <-time.After(time.Second):
		return ""
	}
}

type firstWords []byte

func (w *firstWords) Write(b []byte) (int, error) {
	*w = append(*w, b[:min(len(b), 500-len(*w))]...)
	return len(b), nil
}
