package location

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

// Probe signs in to a connection's server of files, once, and lists its folder.
func Probe(ctx context.Context, r *connect.Resolver, c *connect.Connection) error {
	create := stores[c.URL.Scheme]
	if create == nil {
		return &fault.Error{Problem: fmt.Sprintf("the connection %v holds no files", c), Mend: "check its url"}
	}
	s, folder := &server{connection: c}, cmp.Or(c.URL.Path, "/")
	var err error
	if s.store, err = create(link{r, c}); err != nil {
		return s.explain(fault.Place{}, "", err)
	}
	defer s.hangUp()
	if c.URL.Scheme == "s3" { // a bucket may hold millions, and answers for a prefix that it lacks
		folder = path.Join(folder, ".tieout-probe")
	}
	if _, err = s.list(ctx, folder); isMissing(err) {
		return &fault.Error{Problem: "the server has no folder " + fault.Quote(folder), Mend: "check the end of the url"}
	} else if err != nil {
		return s.explain(fault.Place{}, "", err)
	}
	return nil
}
