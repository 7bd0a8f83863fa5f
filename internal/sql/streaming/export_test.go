package streaming

import "testing"

// AggregateNames lets a test compare the list with DuckDB's.
const AggregateNames = aggregateNames

// SetBatching changes how streams are cut up, until the test ends.
func SetBatching(t testing.TB, rows, small int64, prompt int, files int64) {
	before := batches
	t.Cleanup(func() { batches = before })
	batches = batching{rows, small, prompt, files}
}

// SaveInLaterFormat makes views mark their state as a later release would.
func SaveInLaterFormat() (restore func()) {
	savedFormat++
	return func() { savedFormat-- }
}
