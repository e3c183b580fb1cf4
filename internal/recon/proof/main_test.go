package proof

import (
	"os"
	"testing"
)

// TestMain keeps the tests' files in memory where it can. They publish a
// thousand results, and on a disk most of their time goes to waiting for it.
func TestMain(m *testing.M) {
	const memory = "/dev/shm"
	if os.Getenv("TMPDIR") == "" {
		if trial, err := os.MkdirTemp(memory, ""); err == nil && os.Remove(trial) == nil {
			_ = os.Setenv("TMPDIR", memory) // failing that, the tests are only slower
		}
	}
	os.Exit(m.Run())
}
