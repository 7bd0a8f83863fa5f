//go:build !unix

package cli

import (
	"context"
	"io"
)

// awaitClosedPipe cannot tell here: the next write will.
func awaitClosedPipe(context.Context, io.Writer) bool { return false }
