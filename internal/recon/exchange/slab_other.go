//go:build !linux

package exchange

func adviseHuge([]byte) {}
