package logstore

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack has the disk begin on what has been written, so that the final
// sync has little left to wait for. That sync reports any failure.
func startWriteBack(f *os.File) {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
