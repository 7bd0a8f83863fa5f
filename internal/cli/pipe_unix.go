//go:build unix

package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// awaitClosedPipe reports whether w is a pipe whose reader left before ctx ended.
// A stream that has nothing to write would otherwise never find out.
func awaitClosedPipe(ctx context.Context, w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	if info, err := f.Stat(); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return false
	}
	const waitMillis = 1000
	fds := []unix.PollFd{{Fd: int32(f.Fd())}}
	for ctx.Err() == nil {
		n, err := unix.Poll(fds, waitMillis)
		if n > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
	return false
}

// isClosedPipe reports whether a write failed because the reader left.
func isClosedPipe(err error) bool { return errors.Is(err, unix.EPIPE) }
