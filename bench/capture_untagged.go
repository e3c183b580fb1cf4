//go:build unix && !integration

package main

import (
	"context"
	"errors"
)

func (b *bench) capture(context.Context) error {
	return errors.New("this benchmark starts servers, which need the build tag integration; run make bench NAME=capture")
}
