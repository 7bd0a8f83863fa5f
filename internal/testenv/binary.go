package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
)

var binary shared[string]

// Binary returns the path of the deltactl command: $DELTACTL_BINARY, or else a
// build of this source tree with the test's own build tags.
func Binary(t testing.TB) string {
	t.Helper()
	return binary.get(t, func() (string, error) {
		if path := os.Getenv("DELTACTL_BINARY"); path != "" {
			return filepath.Abs(path)
		}
		dir, err := scratchDir()
		if err != nil {
			return "", err
		}
		// The test may be in another module, which lacks the command's dependencies.
		list := exec.Command("go", "list", "-m", "-f={{.Dir}}", "github.com/deltactl/deltactl")
		list.Dir = startDir
		root, err := list.Output()
		if err != nil {
			return "", fmt.Errorf("find deltactl's source: %w", err)
		}
		path := filepath.Join(dir, "deltactl")
		cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags="+buildTags(), "-o", path, "github.com/deltactl/deltactl/cmd/deltactl")
		cmd.Dir = strings.TrimSpace(string(root))
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build deltactl: %w\n%s", err, out)
		}
		return path, nil
	})
}

// startDir is inside the module, wherever a test has moved since.
var startDir, _ = os.Getwd()

func buildTags() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-tags" {
				return setting.Value
			}
		}
	}
	return ""
}
