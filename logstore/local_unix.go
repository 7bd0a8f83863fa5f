//go:build unix

package logstore

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func openFolder(folder string) (*os.File, error) {
	return os.OpenFile(localPath(folder), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NONBLOCK, 0)
}

// statIn describes a file of an open folder, without walking its path again.
func statIn(dir *os.File, folder, name string) (Object, error) {
	var st unix.Stat_t
	err := unix.Fstatat(int(dir.Fd()), name, &st, 0)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(int(dir.Fd()), name, &st, 0)
	}
	if err != nil {
		return Object{}, err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return Object{}, ErrNotExist
	}
	return localObject(folder+name, st.Size, time.Unix(st.Mtim.Unix()), st.Ino), nil
}

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
