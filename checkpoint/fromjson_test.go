package checkpoint

import (
	"math"
	"testing"
	"time"
)

func TestTimesOfAnyYearAreParsed(t *testing.T) {
	for text, want := range map[string]int64{
		"2024-02-29 10:00:00":            time.Date(2024, 2, 29, 10, 0, 0, 0, time.UTC).UnixMicro(),
		"-0001-01-01":                    time.Date(-1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro(),
		"-0004-02-29 00:00:01":           time.Date(-4, 2, 29, 0, 0, 1, 0, time.UTC).UnixMicro(),
		"+10000-01-01T00:30:00+01:00":    time.Date(9999, 12, 31, 23, 30, 0, 0, time.UTC).UnixMicro(),
		"+294247-01-10T04:00:54.775807Z": math.MaxInt64,
	} {
		if got, err := parseMicros(text); err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-", "+10100-02-29", "+294247-01-10T04:00:54.775808Z", "+99999999-01-01"} {
		if got, err := parseMicros(text); err == nil {
			t.Errorf("%s: got %d", text, got)
		}
	}
}
