// Package dial makes the clients of Redis and Valkey, for sinks and caches alike.
package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/tieout/tieout/internal/connect"
)

// ErrAddress is for a connection whose URL is not that of a database. AddressMend says how to write one.
var ErrAddress = errors.New("the address is not that of a Redis database")

// AddressMend goes with ErrAddress.
const AddressMend = "write it as in redis://host:6379/0, or with rediss for TLS"

// The library would print to standard error what it also returns.
var quiet = sync.OnceFunc(logging.Disable)

// Client connects when it is first used, never repeats a command, and gives up on a server that is silent for so long.
func Client(r *connect.Resolver, c *connect.Connection, silence time.Duration) (*redis.Client, error) {
	database, err := strconv.ParseUint(cmp.Or(strings.Trim(c.URL.Path, "/"), "0"), 10, 31)
	if err != nil || c.URL.Scheme != "redis" && c.URL.Scheme != "rediss" || c.URL.RawQuery != "" {
		return nil, ErrAddress
	}
	var secure *tls.Config
	if c.URL.Scheme == "rediss" {
		if secure, err = r.TLSConfig(c); err != nil {
			return nil, err
		}
		secure.ServerName = c.URL.Hostname()
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := r.Dial(ctx, network, address)
		if err == nil && secure != nil {
			conn = tls.Client(conn, secure)
		}
		return conn, err
	}
	quiet()
	return redis.NewClient(&redis.Options{
		Addr: c.Address(), Dialer: dial, Username: c.User, Password: c.Password, DB: int(database),
		Protocol: 2, DisableIdentity: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		MaxRetries: -1, DialerRetries: 1, ReadTimeout: silence, WriteTimeout: silence, ContextTimeoutEnabled: true,
	}), nil
}
