//go:build !unix

package outside

import (
	"context"
	"errors"
	"io"
	"os/exec"
)

func supervise(context.Context, *exec.Cmd, func(io.Reader)) error {
	return errors.New("this system has no process groups, by which a program is ended with its task")
}
