package main

import (
	"io/fs"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
)

// By default Go collects whenever the heap has doubled: too often while a
// command starts, and too late once it holds large buffers, which are cheap to
// trace. Instead the heap may grow by half, or by minHeadroom if that is more.
const (
	minHeadroom = 16 << 20
	minPercent  = 50
	// runtimeFloor is the live heap below which the runtime collects no more often.
	runtimeFloor = 4 << 20
)

// tuneMemory makes those settings of the garbage collector that the user has
// not. root is the root of the file system.
func tuneMemory(getenv func(string) string, root fs.FS) {
	if getenv("GOGC") == "" {
		pace(0)
	}
	if limit, ok := containerLimit(root); ok && getenv("GOMEMLIMIT") == "" {
		// The rest is left for the program's code, and for the SQL engine.
		debug.SetMemoryLimit(limit / 4 * 3)
	}
}

// pace sets the goal of the next collection, and runs again after that.
func pace(live uint64) {
	debug.SetGCPercent(gcPercent(live))
	runtime.AddCleanup(new(*byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}

func gcPercent(live uint64) int { return max(minPercent, int(100*minHeadroom/max(live, runtimeFloor))) }

// containerLimit returns the memory limit of a Linux container, in bytes.
func containerLimit(root fs.FS) (int64, bool) {
	for _, name := range []string{"sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if text, err := fs.ReadFile(root, name); err == nil {
			limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			return limit, err == nil && limit > 0
		}
	}
	return 0, false
}
