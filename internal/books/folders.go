package books

import "github.com/tieout/tieout/internal/connect"

// Folder returns where the books keep what is on this machine: their own folder, or for PostgreSQL one that the user's data has for them.
func (b *Books) Folder() (string, error) {
	if !b.postgres {
		return b.home.dir(), nil
	}
	return b.home.defaultFiles(b.id)
}

// Resolver returns the one that they were opened with.
func (b *Books) Resolver() *connect.Resolver { return b.options.Resolver }
