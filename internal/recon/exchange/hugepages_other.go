//go:build !linux

package exchange

func preferHugePages([]byte) {}
