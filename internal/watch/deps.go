//go:build deps

// Package watch pins modules that its parts are about to use.
package watch

import (
	_ "github.com/coder/websocket"
	_ "github.com/duckdb/duckdb-go/v2"
	_ "github.com/emersion/go-smtp"
	_ "github.com/maypok86/otter/v2"
	_ "github.com/wneessen/go-mail"
)
