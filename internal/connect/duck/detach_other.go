//go:build !unix

package duck

import "os/exec"

func detach(*exec.Cmd) {}
