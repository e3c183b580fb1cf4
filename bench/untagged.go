//go:build unix && !integration

package main

import (
	"context"
	"errors"
)

var errUntagged = errors.New("this benchmark starts servers, which need the build tag integration; run it with make bench")

func (b *bench) capture(context.Context) error { return errUntagged }
func (b *bench) live(context.Context) error    { return errUntagged }
func (b *bench) flows(context.Context) error   { return errUntagged }
