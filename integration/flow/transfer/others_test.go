//go:build integration

package transfer_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/redis/go-redis/v9"
	"golang.org/x/crypto/ssh"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/kinds/transfer/transfertest"
)

const fields = "fields: {id: integer, note: text}"

func TestFilesOnServers(t *testing.T) {
	t.Parallel()
	_, key, err := ed25519.GenerateKey(nil)
	bookstest.Must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	bookstest.Must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	bookstest.Must(t, err)
	keyFile := filepath.Join(t.TempDir(), "key")
	bookstest.Must(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))
	sftp, s3 := servers.For(t, servers.Rclone("sftp", t.TempDir(), "--key", keyFile)), servers.For(t, servers.MinIO)
	client, err := minio.New(s3.Addr, &minio.Options{Creds: credentials.NewStaticV4(servers.User, servers.Password, "")})
	bookstest.Must(t, err)
	bookstest.Must(t, client.MakeBucket(t.Context(), "lake", minio.MakeBucketOptions{}))
	r := transfertest.New(t, fmt.Sprintf("bank: {url: 'sftp://%s/drop', user: %s, password: '%s', host_key: '%s'}\nlake: {url: 's3://lake/drop', endpoint: 'http://%s', access_key: %[2]s, secret_key: '%[3]s'}",
		sftp.Addr, servers.User, servers.Password, ssh.FingerprintSHA256(signer.PublicKey()), s3.Addr))
	for _, connection := range []string{"bank", "lake"} {
		for _, text := range []string{"id,note\n1,first of all\n", "id,note\n2,next\n"} {
			r.Write("a.csv", text)
			r.Do("sync: {from: {files: a.csv, " + fields + "}, to: {connection: " + connection + ", files: new/a.csv, checksum: md5, marker: _SUCCESS}}")
			r.Do("sync: {from: {connection: " + connection + ", files: 'new/*', checksum: .md5, marker: _SUCCESS, " + fields + "}, to: back.csv}")
			r.Equal(r.Read("back.csv"), text)
		}
	}
}

func TestRedis(t *testing.T) {
	t.Parallel()
	server := servers.For(t, servers.Valkey())
	r, client := transfertest.New(t, "cache: {url: 'redis://"+server.Addr+"', password: '"+servers.Password+"'}"), redis.NewClient(&redis.Options{Addr: server.Addr, Password: servers.Password})
	defer func() { _ = client.Close() }()
	for _, text := range []string{"id,note\n1,a\n2,b\n", "id,note\n1,changed too early\n2,\n"} {
		r.Write("a.csv", text)
		r.Do("sync: {from: {files: a.csv, " + fields + "}, key: id, incremental: id, to: {connection: cache, redis: orders}}")
	}
	r.Equal(fmt.Sprint(client.HGetAll(t.Context(), "orders:1").Val(), client.HGetAll(t.Context(), "orders:2").Val()), "map[id:1 note:a] map[id:2]")
}
