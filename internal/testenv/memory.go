//go:build unix

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

var smallParent shared[string]

// Measure prepares a command from exec.CommandContext, and returns a function that
// gives its peak memory in bytes once it has ended. Call cmd.Cancel to kill it.
func Measure(t testing.TB, cmd *exec.Cmd) (peak func() int64) {
	t.Helper()
	parent := smallParent.get(t, func() (string, error) {
		dir, err := scratchDir()
		if err != nil {
			return "", err
		}
		path := filepath.Join(dir, "peak")
		build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/deltactl/deltactl/internal/testenv/peak")
		build.Dir = startDir
		if out, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build peak: %w\n%s", err, out)
		}
		return path, nil
	})
	file := filepath.Join(t.TempDir(), "peak")
	cmd.Path, cmd.Args = parent, append([]string{parent, file, cmd.Path}, cmd.Args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return func() int64 {
		t.Helper()
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		bytes, err := strconv.ParseInt(string(text), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		return bytes
	}
}
