package location

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// s3Store is one bucket.
type s3Store struct {
	client    minio.Core
	transport *http.Transport
	bucket    string
}

// fillFromEnvironment takes what the connection does not say from the variables that AWS's own tools read.
func (l link) fillFromEnvironment() (err error) {
	fill := func(setting *string, variables ...string) {
		for _, name := range variables {
			if *setting == "" && err == nil {
				*setting, err = l.resolver.Customary(name)
			}
		}
	}
	l.AccessKey, l.SecretKey = cmp.Or(l.AccessKey, l.User), cmp.Or(l.SecretKey, l.Password)
	if l.AccessKey == "" && !l.InstanceRole {
		fill(&l.AccessKey, "AWS_ACCESS_KEY_ID")
		fill(&l.SecretKey, "AWS_SECRET_ACCESS_KEY")
		fill(&l.SessionToken, "AWS_SESSION_TOKEN")
		fill(&l.Endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
		fill(&l.Region, "AWS_REGION", "AWS_DEFAULT_REGION")
	}
	return err
}

func newS3(l link) (store, error) {
	transport, err := l.transport()
	if err = cmp.Or(err, l.fillFromEnvironment()); err != nil {
		return nil, err
	}
	address := cmp.Or(l.Endpoint, "s3.amazonaws.com")
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	endpoint, err := url.Parse(address)
	if err != nil {
		return nil, refusal("write it as in https://host:9000", "the S3 endpoint cannot be read")
	}
	keys := credentials.NewStaticV4(l.AccessKey, l.SecretKey, l.SessionToken)
	if l.InstanceRole {
		keys = credentials.New(&credentials.IAM{Client: &http.Client{Transport: transport}})
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme != "http", Transport: transport, Region: l.Region, MaxRetries: 1,
	})
	if err != nil {
		return nil, refusal("write it as in https://host:9000", "the S3 endpoint cannot be used: %v", err)
	}
	return &s3Store{client: *client, transport: transport, bucket: l.URL.Host}, nil
}

func s3Error(err error) error {
	answer, ok := errors.AsType[minio.ErrorResponse](err)
	switch code := answer.StatusCode; {
	case !ok || code == 0 || code >= 500 || code == http.StatusTooManyRequests || code == http.StatusPreconditionFailed:
		return err
	case code == http.StatusNotFound && answer.Code != minio.NoSuchBucket:
		return fs.ErrNotExist
	case code == http.StatusForbidden || code == http.StatusUnauthorized:
		return refusal("check the access key and secret key, and what they may read", "the server refused: %s (%s)", answer.Message, answer.Code)
	}
	return refusal("check the bucket, region and endpoint", "the server refused: %s (%s)", answer.Message, answer.Code)
}

func (s *s3Store) stat(ctx context.Context, path string) (entry, error) {
	key := strings.TrimPrefix(path, "/")
	if key == "" || strings.HasSuffix(key, "/") {
		return entry{isDir: true}, nil
	}
	info, err := s.client.StatObject(ctx, s.bucket, key, minio.StatObjectOptions{})
	if err = s3Error(err); isMissing(err) {
		if below, _ := s.client.ListObjectsV2(s.bucket, key+"/", "", "", "/", 1); len(below.Contents)+len(below.CommonPrefixes) > 0 {
			return entry{isDir: true}, nil
		}
	}
	return entry{size: info.Size, version: info.ETag}, err
}

func (s *s3Store) list(ctx context.Context, dir string) (names []string, err error) {
	prefix := strings.TrimLeft(dir+"/", "/")
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix}) {
		if object.Err != nil {
			return nil, s3Error(object.Err)
		}
		if object.Key != prefix {
			names = append(names, path.Base(object.Key))
		}
	}
	return names, ctx.Err()
}

func (s *s3Store) open(ctx context.Context, path string, offset int64, version string) (*reading, error) {
	e, err := s.stat(ctx, path)
	if err != nil {
		return nil, err
	}
	var options minio.GetObjectOptions
	if e.version != "" {
		err = options.SetMatchETag(e.version)
	}
	if offset = e.resumeAt(offset, version); offset >= e.size {
		offset = 0
	} else if offset > 0 {
		err = cmp.Or(err, options.SetRange(offset, 0))
	}
	if err != nil {
		return nil, err
	}
	body, _, _, err := s.client.GetObject(ctx, s.bucket, strings.TrimPrefix(path, "/"), options)
	return &reading{ReadCloser: body, entry: e, offset: offset, settled: true}, s3Error(err)
}

func (s *s3Store) hangUp() { s.transport.CloseIdleConnections() }
