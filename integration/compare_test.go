package integration

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/deltactl/deltactl/internal/testenv"
)

// wantRows fails unless two results hold the same rows, in any order.
func wantRows(t *testing.T, what string, got, want []testenv.Row) {
	t.Helper()
	surplus := map[string]int{}
	for _, row := range got {
		surplus[rowText(row)]++
	}
	for _, row := range want {
		surplus[rowText(row)]--
	}
	var lines []string
	for _, text := range slices.Sorted(maps.Keys(surplus)) {
		if n := surplus[text]; n > 0 {
			lines = append(lines, strconv.Itoa(n)+" too many: "+text)
		} else if n < 0 {
			lines = append(lines, strconv.Itoa(-n)+" missing:  "+text)
		}
	}
	if len(lines) > 0 {
		t.Errorf("%s: %d rows, want %d\n%s", what, len(got), len(want), strings.Join(lines[:min(len(lines), 20)], "\n"))
	}
}

func rowText(row testenv.Row) string {
	text, _ := json.Marshal(canonical(row)) // it was decoded from JSON
	return string(text)
}

// canonical gives one spelling to the values that engines print differently.
// A null member is dropped, so that expected rows can leave it out.
func canonical(value any) any {
	switch v := value.(type) {
	case map[string]any:
		out := map[string]any{}
		for key, member := range v {
			if member != nil {
				out[key] = canonical(member)
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, element := range v {
			out[i] = canonical(element)
		}
		return out
	case string:
		if at, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(v, "Z")); err == nil {
			return at.Format(time.RFC3339Nano)
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(v.String(), ".eE") {
			bits := 64
			if float64(float32(f)) == f { // Python has widened a float
				bits = 32
			}
			return json.Number(strconv.FormatFloat(f, 'f', -1, bits))
		}
	}
	return value
}

// pick returns rows with only some of their columns.
func pick(rows []testenv.Row, columns ...string) []testenv.Row {
	out := make([]testenv.Row, len(rows))
	for i, row := range rows {
		out[i] = testenv.Row{}
		for _, name := range columns {
			out[i][name] = row[name]
		}
	}
	return out
}

// engines says which other engines can read a table.
type engines int

const (
	sparkOnly engines = iota
	bothEngines
)

// wantEverywhere fails unless deltactl and the other engines all read these JSON rows.
func (tb *table) wantEverywhere(what string, readers engines, lines string) {
	tb.t.Helper()
	want := jsonRows(tb.t, lines)
	wantRows(tb.t, what+", read by deltactl", tb.rows("read", "{t}"), want)
	wantRows(tb.t, what+", read by Spark", tb.spark("SELECT * FROM {t}"), want)
	if readers == bothEngines {
		wantRows(tb.t, what+", read by delta-rs", tb.deltaRS("SELECT * FROM {t}"), want)
	}
}
