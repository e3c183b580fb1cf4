package daily

import (
	"math"
	"testing"
)

// LeaveNoRoomForVanished makes each page of breaks a lot of its own. The test may not be parallel.
func LeaveNoRoomForVanished(t *testing.T) {
	usual := memoryPerVanished
	memoryPerVanished = math.MaxInt64
	t.Cleanup(func() { memoryPerVanished = usual })
}
