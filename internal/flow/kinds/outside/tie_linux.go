package outside

import "syscall"

// tieToParent covers the moment before the warden has heard of a program.
func tieToParent(a *syscall.SysProcAttr) { a.Pdeathsig = syscall.SIGKILL }
