package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deltactl/deltactl/internal/testenv"
)

var clouds = []string{"S3", "GCS", "Azure"}

// writeSample gives a table five versions, with two checkpoints, deletion
// vectors, and folders whose names need escaping.
func writeSample(tb *table, flags ...string) *table {
	tb.t.Helper()
	tb.write(awkwardRows(0)+awkwardRows(100), append(flags, "--schema", "id long, p string", "--partition-by", "p",
		"--property", "delta.enableDeletionVectors=true", "--property", "delta.checkpointInterval=2")...)
	tb.run("delete", "{t}", "--where", "id < 5")
	tb.write(`{"id":200,"p":"12:00 at 100%"}`)
	tb.run("delete", "{t}", "--where", "id = 105 OR p = 'a:b'")
	tb.write(`{"id":201,"p":"a%b"}`)
	return tb
}

// answers returns what each looking command says of the sample, at each version.
// Unless exact, it leaves out the names and times that no two tables share.
func answers(tb *table, exact bool) map[string][]testenv.Row {
	tb.t.Helper()
	history := tb.rows("history", "{t}", "--max-keys-per-list", "3")
	all := map[string][]testenv.Row{"history": history}
	if !exact {
		all["history"] = pick(history, "version", "totalRows", "totalBytes", "operation", "operationMetrics", "recreatable")
	}
	for _, commit := range history {
		version, at := fmt.Sprint(commit["version"]), fmt.Sprint(commit["timestamp"])
		resolved := []testenv.Row{tb.record("resolve", "{t}", at)}
		wantRows(tb.t, "resolve "+at, pick(resolved, "version", "timestamp"), pick([]testenv.Row{commit}, "version", "timestamp"))

		described := []testenv.Row{tb.record("describe", "{t}", "--version", version)}
		files := tb.rows("files", "{t}", "--version", version)
		if exact {
			described = pick(described, "version", "timestamp", "id", "schema", "properties", "protocol", "numFiles", "totalBytes", "totalRows")
		} else {
			described = pick(described, "version", "schema", "protocol", "numFiles", "totalBytes", "totalRows")
			for _, file := range files {
				file["path"], _, _ = strings.Cut(file["path"].(string), "/part-")
				delete(file, "modificationTime")
				delete(file, "deletionVector")
			}
		}
		all["describe "+version], all["files "+version] = described, files
		all["read "+version] = tb.rows("read", "{t}", "--as-of", at)
	}
	all["read where"] = tb.rows("read", "{t}", "--where", "p IN ('a%b', 'a b', 'a%20b')")
	return all
}

func TestATableGivesTheSameAnswersOnEveryStore(t *testing.T) {
	compare := func(t *testing.T, got, want map[string][]testenv.Row) {
		for question, rows := range want {
			wantRows(t, question, got[question], rows)
		}
	}
	// A copy keeps its times only if they are in the commits.
	original := writeSample(newTable(t), "--property", "delta.enableInCommitTimestamps=true")
	whenCopied, whenWritten := answers(original, true), answers(writeSample(newTable(t)), false)
	wantRows(t, "version 0", whenWritten["read 0"], jsonRows(t, awkwardRows(0)+awkwardRows(100)))
	wantRows(t, "version 4", whenWritten["read 4"], original.deltaRS("SELECT * FROM {t}"))
	for _, cloud := range clouds {
		t.Run("copied to "+cloud, func(t *testing.T) {
			compare(t, answers(original.copyTo(tableAt(t, stores[cloud](t)), nil), true), whenCopied)
		})
		t.Run("written on "+cloud, func(t *testing.T) {
			tb := writeSample(tableAt(t, stores[cloud](t)))
			compare(t, answers(tb, false), whenWritten)
			wantRows(t, "copied to disk", tb.copyTo(newTable(t), nil).deltaRS("SELECT * FROM {t}"), whenWritten["read 4"])
			if cloud == "S3" {
				wantRows(t, "read there by delta-rs", tb.deltaRS("SELECT * FROM {t}"), whenWritten["read 4"])
			}
		})
	}
}
