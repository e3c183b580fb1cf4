//go:build unix

package duck

import (
	"os/exec"
	"syscall"
)

// detach keeps what stops or kills this process's group from an owner that serves others too.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
