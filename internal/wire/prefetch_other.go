//go:build !amd64 || purego

package wire

// Prefetch does nothing on this processor.
func Prefetch([]byte) {}
