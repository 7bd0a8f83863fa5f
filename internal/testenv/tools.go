// Package testenv gives tests real parts to work against: cloud storage servers
// on loopback, the deltactl binary, Spark and delta-rs.
//
// Each part starts once per test binary, on first use, and ends with it. A test
// whose tool is not installed is skipped, or fails if DELTACTL_REQUIRE_TOOLS=1.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Tool returns the path of a file that scripts/install-test-tools installs,
// given relative to the tools folder, such as "py/bin/python".
func Tool(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("DELTACTL_TOOLS")
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			missing(t, name)
		}
		dir = filepath.Join(cache, "deltactl", "tools")
	}
	path, err := filepath.Abs(filepath.Join(dir, filepath.FromSlash(name)))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		missing(t, name)
	}
	return path
}

// needProgram is Tool for a program on the PATH.
func needProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		missing(t, name)
	}
}

func missing(t testing.TB, name string) {
	t.Helper()
	const format = "%s is not installed; run scripts/install-test-tools"
	if os.Getenv("DELTACTL_REQUIRE_TOOLS") == "1" {
		t.Fatalf(format, name)
	}
	t.Skipf(format, name)
}
