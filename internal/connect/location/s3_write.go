package location

import (
	"context"
	"io"
	"strings"

	"github.com/minio/minio-go/v7"
)

func (s *s3Store) put(ctx context.Context, path string, content *io.SectionReader) error {
	// An upload in one piece leaves nothing behind if it is killed.
	options := minio.PutObjectOptions{DisableMultipart: content.Size() < 1<<30}
	_, err := s.client.Client.PutObject(ctx, s.bucket, strings.TrimPrefix(path, "/"), content, content.Size(), options)
	return s3Error(err)
}

// move is a copy, which S3 makes whole or not at all, and a removal.
func (s *s3Store) move(ctx context.Context, from, to string) error {
	_, err := s.client.Client.CopyObject(ctx,
		minio.CopyDestOptions{Bucket: s.bucket, Object: strings.TrimPrefix(to, "/")}, minio.CopySrcOptions{Bucket: s.bucket, Object: strings.TrimPrefix(from, "/")})
	if err == nil {
		// A copy that fails late still has the status 200.
		_, err = s.client.StatObject(ctx, s.bucket, strings.TrimPrefix(to, "/"), minio.StatObjectOptions{})
	}
	if err != nil {
		return s3Error(err)
	}
	return s.remove(ctx, from)
}

func (s *s3Store) remove(ctx context.Context, path string) error {
	return s3Error(s.client.RemoveObject(ctx, s.bucket, strings.TrimPrefix(path, "/"), minio.RemoveObjectOptions{}))
}
