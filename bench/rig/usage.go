package rig

import (
	"fmt"
	"os"
	"strings"
)

// PeakOf asks Linux for a running process's highest resident memory. What it reports at the exit would include the parent's.
func PeakOf(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10, err
}
