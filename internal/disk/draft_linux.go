package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func startWriteBack(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // Sync reports any failure
}
