package main

import (
	"math"
	"runtime/debug"
	"testing"
	"testing/fstest"
)

func TestTheUsersMemorySettingsStand(t *testing.T) {
	const before = math.MaxInt64
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(before))
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	for _, c := range []struct {
		file, limit, userLimit string
		want                   int64
	}{
		{"memory.max", "4000000000\n", "", 3000000000},
		{"memory/memory.limit_in_bytes", "4000000000\n", "", 3000000000},
		{"memory.max", "4000000000\n", "1GiB", before},
		{"memory.max", "max\n", "", before},
		{"other", "1", "", before},
	} {
		env := map[string]string{"GOGC": "77", "GOMEMLIMIT": c.userLimit}
		tuneMemory(func(name string) string { return env[name] }, fstest.MapFS{"sys/fs/cgroup/" + c.file: {Data: []byte(c.limit)}})
		if limit, percent := debug.SetMemoryLimit(before), debug.SetGCPercent(77); limit != c.want || percent != 77 {
			t.Errorf("%+v: the limit is %d and the percentage %d", c, limit, percent)
		}
	}
}

func TestHeadroomIsAFloorAndThenAShare(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 8 << 20: 200, 32 << 20: 50, 8 << 30: 50} {
		if got := gcPercent(live); got != want {
			t.Errorf("a heap of %d bytes may grow by %d%%, want %d%%", live, got, want)
		}
	}
}
