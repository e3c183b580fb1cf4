//go:build !cgo

package sqltext

import "errors"

func serializePostgres(string) (tree string, character int, err error) {
	return "", 0, errors.ErrUnsupported
}
