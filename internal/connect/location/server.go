package location

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// server is a store that is tried again when it fails in a way that may pass.
type server struct {
	store
	connection *connect.Connection
}

const defaultAttempts = 5

// firstPause comes before the second attempt, and each later one is twice as long.
var firstPause = 250 * time.Millisecond

func newPauses(longest time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: firstPause, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: longest}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// refusal is a server's answer that asking again would not change.
func refusal(mend, problem string, args ...any) error {
	return &fault.Error{Problem: fmt.Sprintf(problem, args...), Mend: mend}
}

const checkCredentials = "check the user, password or key of the connection"

func isFinal(err error) bool {
	_, explained := errors.AsType[*fault.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return explained || untrusted || isMissing(err) || errors.Is(err, fs.ErrPermission)
}

// retry gives up after so many attempts in a row that got no further.
func (s *server) retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	if wired, ok := s.store.(interface{ cut() }); ok {
		defer context.AfterFunc(ctx, wired.cut)()
	}
	pauses, most := newPauses(30*time.Second), cmp.Or(s.connection.Attempts, defaultAttempts)
	for failures := 1; ; failures++ {
		progressed, err := attempt()
		if err == nil || ctx.Err() != nil || isFinal(err) {
			return cmp.Or(ctx.Err(), err)
		}
		if s.hangUp(); progressed {
			failures = 1
			pauses.Reset()
		}
		if failures >= most {
			return err
		}
		wait := pauses.NextBackOff()
		if asked, ok := errors.AsType[*Busy](err); ok {
			wait = max(wait, asked.Wait)
		}
		if err := pause(ctx, wait); err != nil {
			return err
		}
	}
}

func (s *server) stat(ctx context.Context, path string) (e entry, err error) {
	err = s.retry(ctx, func() (bool, error) {
		e, err = s.store.stat(ctx, path)
		return false, err
	})
	return e, err
}

func (s *server) list(ctx context.Context, dir string) (names []string, err error) {
	err = s.retry(ctx, func() (bool, error) {
		names, err = s.store.list(ctx, dir)
		return false, err
	})
	return names, err
}

// read returns the start of a small file.
func (s *server) read(ctx context.Context, path string, most int64) (content []byte, err error) {
	err = s.retry(ctx, func() (bool, error) {
		r, err := s.open(ctx, path, 0, "")
		if err != nil {
			return false, err
		}
		content, err = io.ReadAll(io.LimitReader(r, most))
		return false, cmp.Or(err, r.Close())
	})
	return content, err
}

// mostBytes is the limit on a remote file, which docs/locations.md states.
const mostBytes = 1 << 40

// transfer is a file on its way to scratch.
type transfer struct {
	copy           *disk.File
	size, furthest int64
	version        string
	changes        int
}

func (t *transfer) Write(p []byte) (int, error) {
	if t.size > mostBytes {
		return 0, refusal("check the address", "it is longer than the limit of 1 TiB")
	}
	if err := t.copy.Put(p, t.size); err != nil {
		return 0, err
	}
	t.size += int64(len(p))
	return len(p), nil
}

// fetch copies a file to scratch, going on from where a broken transfer stopped.
func (s *server) fetch(ctx context.Context, path string, scratch func() (*disk.File, error)) (_ *disk.File, size int64, err error) {
	var t transfer
	if t.copy, err = scratch(); err != nil {
		return nil, 0, err
	}
	err = s.retry(ctx, func() (bool, error) {
		err := t.proceed(ctx, s.store, path)
		progressed := t.size > t.furthest
		t.furthest = max(t.furthest, t.size)
		return progressed, err
	})
	if err != nil {
		t.copy.Discard()
		return nil, 0, err
	}
	return t.copy, t.size, nil
}

func (t *transfer) proceed(ctx context.Context, from store, path string) error {
	r, err := from.open(ctx, path, t.size, t.version)
	if err != nil {
		return err
	}
	t.size, t.version = r.offset, r.version
	_, err = io.Copy(t, r.ReadCloser)
	if err = cmp.Or(err, r.Close()); err != nil {
		return fmt.Errorf("the transfer was cut off after %d bytes: %w", t.size, err)
	}
	now := r.entry
	if !r.settled {
		if now, err = from.stat(ctx, path); err != nil {
			return err
		}
	}
	const mostChanges = 3
	switch {
	case now.version != r.version && t.changes == mostChanges:
		return refusal("run again once it has been written in full, or have the side wait for a marker:", "it keeps changing while it is fetched")
	case now.version != r.version:
		t.changes++
		return errors.New("it changed while it was fetched")
	case r.size >= 0 && t.size != r.size:
		return fmt.Errorf("the transfer was cut off: it brought %d bytes of %d", t.size, r.size)
	}
	return nil
}

// explain puts what went wrong in the user's terms, with no secret in it.
func (s *server) explain(at fault.Place, doing string, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	e := &fault.Error{Place: at, Problem: disk.Cause(err).Error(), Mend: "check the address, and that the server is up"}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		e.Problem = failed.Err.Error() // its own words hold the whole URL
	}
	known, isKnown := errors.AsType[*fault.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isKnown:
		e.Problem, e.Mend, e.Cause = known.Problem, known.Mend, known.Cause
		e.Place = cmp.Or(known.Place, at)
	case untrusted:
		e.Mend = "if the server is the right one, give its authority as ca_file in the connection"
	case isMissing(err):
		e.Problem, e.Mend, e.Cause = "there is no such file", "check from, and that the file has arrived", fs.ErrNotExist
	case errors.Is(err, fs.ErrPermission) || s.connection.URL == nil:
		e.Mend = "check the file and its folder, and that this user may read them"
	}
	if doing != "" {
		e.Problem = doing + ": " + e.Problem
	}
	e.Problem = Masked(s.connection.Scrub(e.Problem))
	return e
}
