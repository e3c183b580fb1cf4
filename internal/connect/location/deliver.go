package location

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
)

// Outbox is a file that is to be written, on this machine or by S3, HDFS or SFTP.
type Outbox struct {
	target
	store   writable
	request *Request
}

// Outbox returns the file that a request's Path names. It does not reach the server yet, and is closed with the session.
func (s *Session) Outbox(r *Request) (*Outbox, error) {
	t, err := s.target(r)
	if err != nil {
		return nil, (&server{connection: &connect.Connection{}}).explain(r.Place, "", err)
	}
	o := &Outbox{target: t, request: r}
	switch store := t.store.(type) {
	case local:
		if o.store = store; !filepath.IsAbs(t.path) {
			o.path, o.hidden = path.Join(filepath.ToSlash(r.Dir), t.path), filepath.ToSlash(r.Dir)+"/"
		}
	case *sftpStore:
		o.store = sftpWriter{store}
	case writable:
		o.store = store
	default:
		return nil, t.explain(r.Place, "", refusal("give a path, or an sftp://, s3://, webhdfs:// or swebhdfs:// URL", "files cannot be written by %s://", t.connection.URL.Scheme))
	}
	return o, nil
}

// Beside returns a companion of the file: see [Request.Marker].
func (o *Outbox) Beside(name string) *Outbox {
	other := *o
	other.path = o.companion(name, o.path)
	return &other
}

// Base is the file's name without its folder.
func (o *Outbox) Base() string { return path.Base(o.path) }

func (o *Outbox) do(ctx context.Context, doing string, attempt func() error) error {
	if err := o.retry(ctx, func() (bool, error) { return false, attempt() }); err != nil {
		return o.explain(o.request.Place, "cannot "+doing+" "+fault.Quote(o.name(o.path)), err)
	}
	return nil
}

// Withdraw removes the file, if it is there.
func (o *Outbox) Withdraw(ctx context.Context) error {
	return o.do(ctx, "remove", func() error { return unlessMissing(o.store.remove(ctx, o.path)) })
}

// Deliver makes the file appear whole, in place of any that has its name. Until then its
// bytes have a hidden name, and the next delivery removes what a killed one has left.
func (o *Outbox) Deliver(ctx context.Context, content io.ReaderAt, size int64) error {
	dir, prefix := path.Dir(o.path), ".tieout-"+digest.Of([]byte(o.Base()))[:12]+"-"
	return o.do(ctx, "write", func() error {
		whole := io.NewSectionReader(content, 0, size)
		if _, atOnce := o.store.(*s3Store); atOnce {
			return o.store.put(ctx, o.path, whole)
		}
		if l, isLocal := o.store.(local); isLocal { // so that a refusal is of this name, and comes before any draft
			if _, _, err := l.prepare(o.path); err != nil {
				return err
			}
		}
		names, _ := o.store.list(ctx, dir) // a drop folder may not be listed
		for _, name := range names {
			if strings.HasPrefix(name, prefix) {
				_ = o.store.remove(ctx, path.Join(dir, name)) // it is only litter
			}
		}
		draft := path.Join(dir, prefix+rand.Text()[:8])
		err := o.store.put(ctx, draft, whole)
		if _, keepsOld := o.store.(*hdfs); keepsOld && err == nil {
			err = unlessMissing(o.store.remove(ctx, o.path))
		}
		if err == nil {
			err = o.store.move(ctx, draft, o.path)
		}
		if err != nil {
			_ = o.store.remove(ctx, draft) // or else the next delivery does
		}
		return err
	})
}

// sftpWriter is apart from its store, which is no Folder: a server may or may not rename onto a name that is taken.
type sftpWriter struct{ *sftpStore }

func (s sftpWriter) put(ctx context.Context, name string, content *io.SectionReader) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	if err := s.client.MkdirAll(path.Dir(atHome(name))); err != nil {
		return err
	}
	file, err := s.client.OpenFile(atHome(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	const inFlight = 32
	_, err = file.ReadFromWithConcurrency(content, inFlight)
	return cmp.Or(err, file.Close())
}

func (s sftpWriter) move(ctx context.Context, from, to string) error {
	if _, replaces := s.client.HasExtension("posix-rename@openssh.com"); replaces {
		return s.client.PosixRename(atHome(from), atHome(to))
	}
	if err := unlessMissing(s.remove(ctx, to)); err != nil {
		return err
	}
	return s.client.Rename(atHome(from), atHome(to))
}

func (s sftpWriter) remove(ctx context.Context, name string) error {
	if e, err := s.stat(ctx, name); err != nil {
		return err
	} else if e.isDir {
		return refusal("name a file", "it is a folder")
	}
	return s.client.Remove(atHome(name))
}
