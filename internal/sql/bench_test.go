//go:build cgo && !nosql && unix

package sql

import (
	"syscall"
	"testing"
	"time"

	"github.com/deltactl/deltactl/internal/sql/duck"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// measure returns the wall and processor time that f takes.
func measure(b *testing.B, f func()) (wall, cpu time.Duration) {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start, before := time.Now(), used()
	f()
	return time.Since(start), used() - before
}

// BenchmarkGroupedAggregate runs a query over 10 million rows through our scan,
// and through DuckDB's own reader of the same files, and reports the ratios.
func BenchmarkGroupedAggregate(b *testing.B) {
	dir := b.TempDir()
	f := newFixture(b, localStore(b, dir), Options{})
	f.rows(`CREATE TABLE t AS SELECT range AS id, 'region ' || hash(range) % 50 AS region,
		(hash(range, 1) % 1000)::INT AS shop, (hash(range, 2) % 1000000) / 100 AS amount FROM range(10000000)`)
	direct, err := duck.Open(duck.Options{ReadableDir: dir})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = direct.Close() }()

	for _, key := range []string{"region", "shop"} {
		b.Run("by "+key, func(b *testing.B) {
			query := func(from string) string {
				return "SELECT " + key + ", count(*), sum(amount), max(id) FROM " + from + " GROUP BY 1"
			}
			var wall, cpu [2]time.Duration
			for b.Loop() {
				for i, run := range []func() error{
					func() error { return f.Run(b.Context(), query("t"), &counter{}) },
					func() error {
						files := "read_parquet(" + syntax.QuoteString(dir+"/t/*.parquet") + ")"
						return (&counter{}).Rows(nil, direct.Query(b.Context(), syntax.Compose(query(files))))
					},
				} {
					w, c := measure(b, func() { err = run() })
					if wall[i], cpu[i] = wall[i]+w, cpu[i]+c; err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(wall[0])/float64(wall[1]), "wall/duckdb")
			b.ReportMetric(float64(cpu[0])/float64(cpu[1]), "cpu/duckdb")
			b.ReportMetric(cpu[0].Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
