// Package redis keeps each row as a hash in Redis or Valkey.
//
// A batch's rows, its position and its safe points are one MULTI, which takes effect only under the
// epoch that Claim stored. Only a truncation takes several, and it comes to the same if it is done again.
package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	client "github.com/redis/go-redis/v9"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/redis/dial"
)

const (
	originField = "_tieout_origin"
	silence     = time.Minute
)

type hashes struct {
	sink.Options
	connection *connect.Connection
	server     *client.Client
	// stateKey has no colon, so it is under no table's prefix.
	stateKey string

	// The rest is the owner's: what stateKey must hold, and that state as it will be stored next.
	epoch, stored string
	state         state
}

// Open connects to a sink of kind redis.
func Open(ctx context.Context, o sink.Options) (sink.Copy, error) {
	c, err := o.Spec.Resolve(o.Resolver)
	if err != nil {
		return nil, err
	}
	h := &hashes{Options: o, connection: c, stateKey: "tieout.sinks." + o.Capture.Name + "." + o.Spec.Name}
	if h.server, err = dial.Client(o.Resolver, c, silence); errors.Is(err, dial.ErrAddress) {
		return nil, sink.Stopped(fmt.Sprintf("the address of sink %s is not that of a Redis database", o.Spec.Name), dial.AddressMend)
	} else if err != nil {
		return nil, err
	}
	if err := h.server.Ping(ctx).Err(); err != nil {
		h.Close()
		return nil, sink.Failed(c, "cannot connect to "+c.Address(), "check the address, and the user and password of its connection", err)
	}
	return h, nil
}

func (h *hashes) Close() { _ = h.server.Close() }

// explain says what was being done, with no secret, and makes a *sink.Stop of what would happen again.
func (h *hashes) explain(doing string, err error) error {
	if _, stopped := errors.AsType[*sink.Stop](err); stopped || err == nil {
		return err
	}
	switch code, _, _ := strings.Cut(err.Error(), " "); {
	case slices.Contains([]string{"MOVED", "CROSSSLOT", "CLUSTERDOWN"}, code):
		return sink.Stopped(doing+": the server is part of a cluster, where rows cannot be committed with their position", "use a server that is not in cluster mode")
	case code == "NOPERM":
		return sink.Stopped(doing+": "+h.connection.Scrub(err.Error()), "let the user read and write "+h.stateKey+" and the tables' keys, and use transactions and SCAN")
	case code == "OOM":
		return sink.Failed(h.connection, doing, "raise the server's maxmemory", err)
	}
	return sink.Failed(h.connection, doing, "", err)
}
