//go:build !linux

package disk

import "os"

func startWriteBack(*os.File, int64, int64) {}
