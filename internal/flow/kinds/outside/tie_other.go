//go:build unix && !linux

package outside

import "syscall"

func tieToParent(*syscall.SysProcAttr) {}
