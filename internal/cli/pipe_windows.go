package cli

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sys/windows"
)

// awaitClosedPipe cannot tell here: the next write will.
func awaitClosedPipe(context.Context, io.Writer) bool { return false }

// isClosedPipe reports whether a write failed because the reader left.
func isClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}
