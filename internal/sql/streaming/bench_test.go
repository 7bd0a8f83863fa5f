//go:build cgo && !nosql && unix

package streaming_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/deltactl/deltactl/internal/testenv"
)

// BenchmarkTumblingCount runs the command, so that the peak memory is that of
// one query and includes DuckDB's. Rows come a thousand to the second.
func BenchmarkTumblingCount(b *testing.B) {
	const commitRows = 2_000_000
	binary, dir := testenv.Binary(b), b.TempDir()
	run := func(b *testing.B, script string) (stdout []byte, usage *syscall.Rusage) {
		cmd := exec.CommandContext(b.Context(), binary, "sql", "--warehouse", dir, "--once", "-o", "csv", script)
		stdout, err := cmd.Output()
		if err != nil {
			b.Fatalf("%s: %v", script, err)
		}
		return stdout, cmd.ProcessState.SysUsage().(*syscall.Rusage)
	}
	run(b, "CREATE TABLE t (ts TIMESTAMP)")
	rows := 0
	for _, want := range []int{10_000_000, 100_000_000} {
		for backfill, name := range []string{"commits", "backfill"} {
			b.Run(fmt.Sprintf("%dM/%s", want/1_000_000, name), func(b *testing.B) {
				for ; rows < want; rows += commitRows {
					run(b, fmt.Sprintf("INSERT INTO t SELECT make_timestamptz(range * 1000) FROM range(%d, %d)", rows, rows+commitRows))
				}
				var peak, cpu float64
				for b.Loop() {
					out, usage := run(b, fmt.Sprint(`SELECT window_start, count(*) FROM tumble(t, ts, 10s) GROUP BY window_start
						SETTINGS seek_to = 'earliest', enable_backfill_from_historical_store = `, backfill))
					if n := bytes.Count(out, []byte(",10000")); n != rows/10_000 {
						b.Fatalf("%d full windows of %d", n, rows/10_000)
					}
					peak, cpu = max(peak, float64(usage.Maxrss)), cpu+float64(usage.Utime.Nano()+usage.Stime.Nano())/1e9
				}
				if runtime.GOOS != "darwin" {
					peak *= 1024
				}
				b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
				b.ReportMetric(float64(rows*b.N)/cpu, "rows/CPU-s")
				b.ReportMetric(peak/(1<<20), "peak-MiB")
			})
		}
	}
}
