package audit

import "github.com/tieout/tieout/internal/books"

func (c *check) readApproval(*books.Entry) {}

func (c *check) readApprovals() error { return nil }
