//go:build !linux

package logstore

import "os"

func startWriteBack(*os.File) {}
