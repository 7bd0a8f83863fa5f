package spill

import (
	"fmt"
	"os"

	"github.com/deltactl/deltactl/internal/errs"
)

// tempFile has no name where the system allows, so that a process that is
// killed leaves nothing behind.
type tempFile struct {
	*os.File
	named bool
}

func createTemp(dir string) (*tempFile, error) {
	file, err := os.CreateTemp(dir, "deltactl-spill-")
	if err != nil {
		return nil, explain(err)
	}
	return &tempFile{File: file, named: os.Remove(file.Name()) != nil}, nil
}

func (f *tempFile) discard() {
	_ = f.Close()
	if f.named {
		_ = os.Remove(f.Name())
	}
}

// explain hides the cause from errors.Is, so that nobody takes it for a store's.
func explain(err error) error {
	if err == nil {
		return nil
	}
	return errs.WithHint(fmt.Errorf("keeping rows in a temporary file: %s", err.Error()), "set TMPDIR to a folder with more room")
}
