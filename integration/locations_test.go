//go:build integration && linux

package integration

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/tieout/tieout/integration/servers"
)

// newArchive gives a desk the files that every kind of server is asked for.
func newArchive(t *testing.T) (d *desk, served string) {
	d = newDesk(t)
	large := header + string(rows(0, 300_000))
	for name, content := range map[string]string{
		"in/jan/a 1%.csv": header + "1,,1.00\n", "in/jan/对账.csv": header + "2,,2.00\n", "in/feb/b.csv": header + "3,,3.00\n",
		"in/feb/.hidden.csv": "x", "in/feb/folder.csv/c": "x", "in/readme": "x",
		"gap/p.001": header + "1,,1.00\n", "gap/p.003": header + "3,,3.00\n",
		"large.csv": large, "large.csv.sha256": fmt.Sprintf("%x  large.csv\n", sha256.Sum256([]byte(large))), "empty.csv": "",
	} {
		d.put("served/"+name, content)
	}
	d.put("one.csv", header+"3,,3.00\n")
	return d, filepath.Join(d.dir, "served")
}

func (d *desk) fetch(status int, says, side string) {
	d.Helper()
	d.put("plan.yaml", "match: [where: a.id = b.id]\nsides:\n  a: {"+side+", fields: {id: text}}\n  b: {from: one.csv, fields: {id: text}}\n")
	d.tieout(status, says, "run", "plan.yaml", "--out", "out", "--json")
}

// checkStore is what every kind of server must do, through the connection good, which is for root.
func (d *desk) checkStore(root string) {
	d.fetch(0, `"read": 3,`, "connection: good, from: 'in/*/*.csv'")
	if got := d.get("out/breaks-a.csv"); !strings.Contains(got, "\nin/jan/a%201%25.csv:2,no_counterpart,,,1\nin/jan/对账.csv:2,") {
		d.Errorf("the breaks are\n%s", got)
	}
	d.fetch(0, `"read": 300000,`, "from: '"+root+"/large.csv', checksum: .sha256")
	d.fetch(2, `there is no file "in/feb/d.csv" on good .*did you mean "b.csv"`, "connection: good, from: in/feb/d.csv")
	d.fetch(2, `no file matches`, "connection: good, from: 'absent/*.csv'")
	d.fetch(2, `it is a folder`, "connection: good, from: in")
	d.fetch(2, `the file is empty`, "connection: good, from: empty.csv")
	d.fetch(2, `the part "gap/p.002" is missing`, "connection: good, from: 'gap/p.00?'")
	d.fetch(2, `its marker "large.csv.ok" is not`, "connection: good, from: large.csv, marker: .ok")
}

const login = "user: " + servers.User + ", password: '${SECRET}'"

func TestFTP(t *testing.T) {
	d, served := newArchive(t)
	s := servers.For(t, servers.Rclone("ftp", served))
	d.put("connections.yaml", fmt.Sprintf("good: {url: 'ftp://%s', %s}\nbad: 'ftp://%s:w0rd@%[1]s/in'", s.Addr, login, servers.User))
	d.checkStore("ftp://" + s.Addr)
	d.fetch(2, "refused the login", "connection: bad, from: readme")
}

func TestFTPS(t *testing.T) {
	d, served := newArchive(t)
	issuer := httptest.NewTLSServer(nil) // for its certificate, which is good for 127.0.0.1
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	must(t, err)
	d.put("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	d.put("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	flags := []string{"--cert", filepath.Join(d.dir, "cert.pem"), "--key", filepath.Join(d.dir, "key.pem")}
	s := servers.For(t, servers.Rclone("ftp", served, flags...))
	d.put("connections.yaml", fmt.Sprintf("good: {url: 'ftps://%s', %s, tls: implicit, ca_file: cert.pem}\nbad: {url: 'ftps://%[1]s/in', %[2]s, tls: implicit}", s.Addr, login))
	d.checkStore("ftps://" + s.Addr)
	d.fetch(2, "certificate.*ca_file", "connection: bad, from: readme")
}

// newKey saves a private key, and returns its public half.
func (d *desk) newKey(name string) ssh.PublicKey {
	public, private, err := ed25519.GenerateKey(nil)
	must(d.T, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(d.T, err)
	d.put(name, string(pem.EncodeToMemory(block)))
	key, err := ssh.NewPublicKey(public)
	must(d.T, err)
	return key
}

func (d *desk) serveSFTP(dir string, flags ...string) (*servers.Server, ssh.PublicKey) {
	key := d.newKey("host_key")
	return servers.For(d.T, servers.Rclone("sftp", dir, append(flags, "--key", filepath.Join(d.dir, "host_key"))...)), key
}

func TestSFTP(t *testing.T) {
	d, served := newArchive(t)
	d.put("authorized", string(ssh.MarshalAuthorizedKey(d.newKey("user_key"))))
	s, key := d.serveSFTP(served, "--authorized-keys", filepath.Join(d.dir, "authorized"))
	relay, cuts := flaky(t, s.Addr, 1<<20)
	d.put("known", knownhosts.Line([]string{s.Addr}, key))
	d.put("connections.yaml", fmt.Sprintf(`
good: {url: 'sftp://%[1]s', %[2]s, host_key: '%[3]s'}
keyed: {url: 'sftp://%[6]s@%[1]s/in', private_key: user_key, known_hosts: known}
bad: {url: 'sftp://%[6]s:w0rd@%[1]s/in', host_key: '%[3]s'}
unknown: {url: 'sftp://%[1]s/in', %[2]s}
changed: {url: 'sftp://%[1]s/in', %[2]s, host_key: '%[4]s'}
flaky: {url: 'sftp://%[5]s', %[2]s, host_key: '%[3]s'}`,
		s.Addr, login, ssh.FingerprintSHA256(key), ssh.FingerprintSHA256(d.newKey("other_key")), relay, servers.User))
	d.checkStore("sftp://" + s.Addr)
	d.fetch(0, `"read": 1,`, "connection: keyed, from: feb/b.csv")
	d.fetch(2, "refused the password", "connection: bad, from: readme")
	d.fetch(2, "host key is not known: it is SHA256:", "connection: unknown, from: readme")
	d.fetch(2, "not the one on record", "connection: changed, from: readme")
	if d.fetch(0, `"read": 300000,`, "connection: flaky, from: large.csv, checksum: .sha256"); cuts.Load() < 2 {
		t.Errorf("the transfer was cut only %d times", cuts.Load())
	}
}

func TestS3(t *testing.T) {
	d, served := newArchive(t)
	s := servers.For(t, servers.MinIO)
	client, err := minio.New(s.Addr, &minio.Options{Creds: credentials.NewStaticV4(servers.User, servers.Password, "")})
	must(t, err)
	must(t, client.MakeBucket(t.Context(), "bills", minio.MakeBucketOptions{}))
	must(t, fs.WalkDir(os.DirFS(served), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			_, err = client.FPutObject(t.Context(), "bills", name, filepath.Join(served, name), minio.PutObjectOptions{})
		}
		return err
	}))
	relay, cuts := flaky(t, s.Addr, 1<<20)
	d.put("connections.yaml", fmt.Sprintf(`
good: {url: 's3://bills', endpoint: 'http://%[1]s', access_key: %[3]s, secret_key: '${SECRET}'}
bad: {url: 's3://bills/in', endpoint: 'http://%[1]s', access_key: %[3]s, secret_key: w0rd}
flaky: {url: 's3://bills/in', endpoint: 'http://%[2]s', access_key: %[3]s, secret_key: '${SECRET}'}`, s.Addr, relay, servers.User))
	d.checkStore("s3://bills")
	d.fetch(2, "check the access key", "connection: bad, from: readme")
	if d.fetch(0, `"read": 300000,`, "connection: flaky, from: /large.csv, checksum: .sha256"); cuts.Load() < 2 {
		t.Errorf("the transfer was cut only %d times", cuts.Load())
	}
	d.put("connections.yaml", "")
	d.env = append(d.env, "AWS_ENDPOINT_URL=http://"+s.Addr, "AWS_ACCESS_KEY_ID="+servers.User, "AWS_SECRET_ACCESS_KEY="+servers.Password)
	d.fetch(0, `"read": 2,`, "from: 's3://bills/in/jan/*'")
	d.fetch(2, "bucket does not exist", "from: 's3://absent/a.csv'")
}

func TestHDFS(t *testing.T) {
	d, served := newArchive(t)
	s := servers.For(t, servers.HDFS(served))
	d.put("connections.yaml", fmt.Sprintf("good: 'webhdfs://%s@%s/data'", servers.User, s.Addr))
	d.checkStore("webhdfs://" + s.Addr + "/data")
}
