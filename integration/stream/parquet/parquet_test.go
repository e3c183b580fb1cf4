//go:build integration

package parquet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/parquet/parquettest"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestS3(t *testing.T) {
	s := servers.For(t, servers.MinIO)
	client, err := minio.New(s.Addr, &minio.Options{Creds: credentials.NewStaticV4(servers.User, servers.Password, "")})
	must(t, err)
	must(t, client.MakeBucket(t.Context(), "lake", minio.MakeBucketOptions{}))
	check(t, "s3://lake", fmt.Sprintf("lake: {url: 's3://lake', endpoint: 'http://%s', access_key: %s, secret_key: '%s'}", s.Addr, servers.User, servers.Password))
}

func TestHDFS(t *testing.T) {
	s := servers.For(t, servers.HDFS(t.TempDir()))
	// Whoever started the cluster may write in it.
	me, err := user.Current()
	must(t, err)
	check(t, "webhdfs://"+s.Addr+"/lake", fmt.Sprintf("lake: 'webhdfs://%s@%s/lake'", me.Username, s.Addr))
}

func check(t *testing.T, root, connections string) {
	r := &connect.Resolver{Connections: filepath.Join(t.TempDir(), "connections.yaml")}
	must(t, os.WriteFile(r.Connections, []byte(connections), 0o600))
	sinktest.Run(t, sinktest.Harness{Atomic: true, New: func(t *testing.T, o sink.Options) sinktest.Target {
		o.Resolver, o.Spec.URL = r, root+"/"+o.Capture.Name
		return parquettest.Target(t, o)
	}})

	// What an owner's successor relies on, when it finishes that one's work.
	c, err := r.Connection("lake")
	must(t, err)
	f, err := location.OpenFolder(r, c, fault.Place{})
	must(t, err)
	defer f.Close()
	const name = "a+b 1%对账"
	must(t, f.Put(t.Context(), "staged/"+name, strings.NewReader("text"), 4))
	for range 2 {
		must(t, f.Move(t.Context(), "staged/"+name, "new folder/"+name))
		must(t, f.Remove(t.Context(), "staged/"+name))
	}
	if err := f.Move(t.Context(), "staged/absent", "new folder/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that is nowhere was moved: %v", err)
	}
	for dir, want := range map[string][]string{"new folder": {name}, "staged": nil, "absent": nil} {
		if names, err := f.List(t.Context(), dir); err != nil || !slices.Equal(names, want) {
			t.Errorf("%s holds %q: %v", dir, names, err)
		}
	}
}
