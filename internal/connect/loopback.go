package connect

import (
	"net"
	"strings"
)

// IsLoopback reports whether a host is this machine by its spelling alone. It looks up no name.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
