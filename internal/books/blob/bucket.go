package blob

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
)

type bucket struct{ objects *location.Bucket }

func openBucket(r *connect.Resolver, where string) (medium, error) {
	objects, err := location.OpenBucket(r, where)
	if err != nil {
		return nil, err
	}
	return bucket{objects}, nil
}

func (b bucket) prepare() error { return nil }

func (b bucket) close() { b.objects.Close() }

func (b bucket) open(ctx context.Context, name string) (io.ReadCloser, error) {
	return b.objects.Open(ctx, name)
}

func (b bucket) size(ctx context.Context, name string) (int64, error) {
	return b.objects.Size(ctx, name)
}

func (b bucket) remove(ctx context.Context, name string) error { return b.objects.Remove(ctx, name) }

func (b bucket) each(ctx context.Context, visit func(string) error) error {
	return b.objects.Each(ctx, visit)
}

// start writes to scratch, since an object's name is known only at its end.
func (b bucket) start(string) (draft, error) {
	f, err := disk.Temporary()
	return upload{f, b.objects}, err
}

type upload struct {
	*disk.File
	objects *location.Bucket
}

func (u upload) publish(ctx context.Context, name string, size int64) error {
	return u.objects.Put(ctx, name, u.File, size)
}

func (u upload) discard() { u.Discard() }
