//go:build !unix

package logstore

import (
	"context"
	"io/fs"
	"os"
)

func openFolder(folder string) (*os.File, error) { return os.Open(localPath(folder)) }

func statIn(_ *os.File, folder, name string) (Object, error) {
	return localDriver{}.Stat(context.Background(), folder+name)
}

func inodeOf(fs.FileInfo) uint64 { return 0 }
