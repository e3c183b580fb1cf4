// Package feeds connects a server to watches and captures.
package feeds

import "github.com/tieout/tieout/internal/books"

// Feeds are those of one server.
type Feeds struct{ Books *books.Books }
