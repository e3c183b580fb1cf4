// Package jobs runs work that outlasts a request, such as a reconciliation, a few at a time.
package jobs

import "github.com/tieout/tieout/internal/books"

// Runner has a server's jobs.
type Runner struct{ Books *books.Books }
