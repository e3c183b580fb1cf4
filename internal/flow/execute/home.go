package execute

import (
	"io"

	"github.com/tieout/tieout/internal/flow/task"
)

// withoutHome has the error of a served flow name files as its workspace's members know them.
func withoutHome(site *task.Site, err error) error {
	if err == nil || site.Resolver.Home == "" {
		return err
	}
	return shortened{site.Resolver.Hide(err.Error()), err}
}

// homelessLog does the same for an attempt's log, which is written a whole line at a time.
type homelessLog struct {
	to   io.Writer
	site *task.Site
}

func (l homelessLog) Write(line []byte) (int, error) {
	_, err := io.WriteString(l.to, l.site.Resolver.Hide(string(line)))
	return len(line), err
}
