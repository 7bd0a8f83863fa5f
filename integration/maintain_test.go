package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltactl/deltactl/internal/testenv"
)

// deleteAll runs vacuum or cleanup with no retention, and returns how many files went.
func (tb *table) deleteAll(command string) int64 {
	tb.t.Helper()
	return integer(tb.t, tb.record(command, "{t}", "--retain", "0s", "--force", "--yes")["deletedFiles"])
}

func TestSnapshotsSurviveOtherEnginesWritingAndCleaningTheLog(t *testing.T) {
	for engine, work := range map[string]func(*table){
		"Spark": func(tb *table) {
			// Spark expires nothing of the present day.
			tb.backdateLog()
			tb.spark("INSERT OVERWRITE {t} VALUES (3)")
			tb.backdateLog()
			tb.spark("INSERT INTO {t} VALUES (4)")
		},
		"delta-rs": func(tb *table) {
			testenv.DeltaRS(tb.t).Python(tb.t, `write_deltalake(uri, pa.table({"id": [3]}), mode="overwrite")`, testenv.Vars{"uri": tb.url})
			tb.backdateLog()
			testenv.DeltaRS(tb.t).Python(tb.t, `
				write_deltalake(uri, pa.table({"id": [4]}), mode="append")
				DeltaTable(uri).create_checkpoint()
				DeltaTable(uri).cleanup_metadata()`, testenv.Vars{"uri": tb.url})
		},
	} {
		t.Run(engine, func(t *testing.T) {
			tb := newTable(t)
			tb.write(`{"id":1}`, "--schema", "id long", "--property", "delta.checkpointInterval=1", "--property", "delta.logRetentionDuration=interval 1 days")
			tb.run("snapshot", "create", "{t}", "first")
			tb.write(`{"id":2}`)
			tb.run("snapshot", "create", "{t}", "second")
			ours := tb.keys("_delta_log/.deltactl/")
			work(tb)
			if log := tb.keys("_delta_log/00000000000000000000.json"); len(log) > 0 || len(tb.keys("_delta_log/00000000000000000003.checkpoint")) == 0 {
				t.Fatalf("%s did not checkpoint and clean the log: %v", engine, tb.keys("_delta_log/0"))
			}
			if left := tb.keys("_delta_log/.deltactl/"); !slices.Equal(left, ours) {
				t.Errorf("of %v, %v are left", ours, left)
			}
			if n := tb.deleteAll("vacuum"); n != 0 {
				t.Errorf("vacuum deleted %d files", n)
			}
			tb.wantEverywhere("the latest version", bothEngines, `{"id":3} {"id":4}`)
			wantRows(t, "the first snapshot", tb.rows("read", "{t}", "--snapshot", "first"), jsonRows(t, `{"id":1}`))
			tb.run("restore", "{t}", "--snapshot", "second")
			tb.wantEverywhere("the restored snapshot", bothEngines, `{"id":1} {"id":2}`)
			tb.run("verify", "{t}", "--data")
		})
	}
}

func TestEnginesReadWhatMaintenanceLeaves(t *testing.T) {
	tb := newTable(t)
	tb.spark(`CREATE TABLE {t} (id LONG, p STRING) USING delta PARTITIONED BY (p) TBLPROPERTIES (
			'delta.enableDeletionVectors' = 'true', 'delta.enableRowTracking' = 'true', 'delta.enableInCommitTimestamps' = 'true')`,
		"INSERT INTO {t} VALUES (1, 'a b%'), (2, 'a b%'), (3, 'c')", "DELETE FROM {t} WHERE id = 1")
	tb.write(`{"id":4,"p":"a b%"}`)
	const rows = `{"id":2,"p":"a b%"} {"id":3,"p":"c"} {"id":4,"p":"a b%"}`
	tb.write(`{"id":9,"p":"z","more":1}`, "--mode", "overwrite", "--merge-schema")

	tb.run("restore", "{t}", "--version", "3")
	tb.wantEverywhere("restored", bothEngines, rows)

	shallow, full := newTable(t), newTable(t)
	tb.run("clone", "{t}", shallow.url, "--shallow")
	tb.run("optimize", "{t}")
	tb.run("clone", "{t}", full.url, "--version", "5")
	tb.run("checkpoint", "{t}")
	if vacuumed, cleaned := tb.deleteAll("vacuum"), tb.deleteAll("cleanup"); vacuumed != 1 || cleaned == 0 {
		t.Errorf("vacuum deleted %d files, and cleanup %d", vacuumed, cleaned)
	}
	tb.wantEverywhere("optimized, vacuumed and cleaned", bothEngines, rows)
	shallow.wantEverywhere("a shallow clone", bothEngines, rows)
	full.wantEverywhere("a full clone", bothEngines, rows)

	// The optimized file stores row ids, which its clone must not hand out again.
	tb.run("clone", "{t}", full.url, "--replace")
	full.spark("INSERT INTO {t} VALUES (5, 'c')")
	full.wantEverywhere("a replaced clone", bothEngines, rows+`{"id":5,"p":"c"}`)
	wantRows(t, "row ids", full.spark("SELECT count(DISTINCT _metadata.row_id) AS n FROM {t}"), jsonRows(t, `{"n":4}`))

	shallow.run("drop", "{t}", "--yes")
	tb.run("drop", "{t}", "--yes")
	if left := slices.DeleteFunc(tb.keys(""), func(key string) bool { return strings.Contains(key, ".deltactl/journal/") }); len(left) > 0 {
		t.Errorf("drop left %v", left)
	}
}

func TestOnlyDeltaRSsSQLEngineFollowsAShallowClone(t *testing.T) {
	tb, clone := newTable(t), newTable(t)
	tb.write(`{"id":1}`)
	tb.run("clone", "{t}", clone.url, "--shallow")
	wantRows(t, "its SQL engine", clone.deltaRS("SELECT * FROM {t}"), jsonRows(t, `{"id":1}`))
	if rows, err := testenv.DeltaRS(t).Try("DeltaTable(uri).to_pyarrow_table()", testenv.Vars{"uri": clone.url}); err == nil {
		t.Errorf("its Arrow reader now gives %v: correct docs/recovery.md", rows)
	}
}

func TestNoEngineUsesATableWhoseDropWasInterrupted(t *testing.T) {
	server := testenv.S3(t)
	tb := tableAt(t, server)
	tb.write(`{"id":1}`)
	tb.write(`{"id":2}`)
	refusing := tableAt(t, server.Through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete || r.URL.Query().Has("delete") {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		} else {
			next.ServeHTTP(w, r)
		}
	}))
	if _, err := refusing.try("", "drop", "{t}", "--yes"); err == nil {
		t.Fatal("drop succeeded without deleting")
	}
	for _, gone := range []string{`\.crc$`, `\.crc$|01\.json$`, `\.crc$|0[01]\.json$`} {
		partial := tb.copyTo(newTable(t), regexp.MustCompile(gone))
		vars := testenv.Vars{"uri": partial.url}
		for _, attempt := range []struct {
			engine *testenv.Session
			code   string
		}{
			{testenv.Spark(t).Session, `spark.read.format("delta").load(uri)`},
			{testenv.Spark(t).Session, `spark.range(1).write.format("delta").mode("append").save(uri)`},
			{testenv.DeltaRS(t).Session, `query(DeltaTable(uri), "SELECT * FROM t")`},
			{testenv.DeltaRS(t).Session, `write_deltalake(uri, pa.table({"id": [3]}), mode="append")`},
		} {
			if result, err := attempt.engine.Try(attempt.code, vars); err == nil {
				t.Errorf("without %s, %s gave %v", gone, attempt.code, result)
			}
		}
	}
	tb.run("drop", "{t}", "--yes")
	tb.write(`{"id":3}`)
	wantRows(t, "a new table", tb.deltaRS("SELECT * FROM {t}"), jsonRows(t, `{"id":3}`))
}

func TestMaintenanceOnEveryStore(t *testing.T) {
	for name, open := range stores {
		t.Run(name, func(t *testing.T) {
			source, tb, clone := newTable(t), tableAt(t, open(t)), tableAt(t, open(t))
			source.write(`{"id":1,"p":"a+b %"}`+"\n"+`{"id":2,"p":"a+b %"}`, "--partition-by", "p", "--property", "delta.enableDeletionVectors=true",
				"--property", "delta.enableInCommitTimestamps=true")
			source.run("delete", "{t}", "--where", "id = 1")
			want := jsonRows(t, `{"id":2,"p":"a+b %"}`)
			tb.run("clone", source.url, "{t}")
			tb.run("clone", "{t}", clone.url, "--shallow")
			tb.run("optimize", "{t}")
			tb.run("checkpoint", "{t}")
			if vacuumed, cleaned := tb.deleteAll("vacuum"), tb.deleteAll("cleanup"); vacuumed != 0 || cleaned == 0 {
				t.Errorf("vacuum deleted %d files, and cleanup %d", vacuumed, cleaned)
			}
			wantRows(t, "the shallow clone", clone.rows("read", "{t}"), want)
			clone.run("drop", "{t}", "--yes")
			if n := tb.deleteAll("vacuum"); n != 2 {
				t.Errorf("without the clone, vacuum deleted %d files", n)
			}
			tb.run("snapshot", "create", "{t}", "last")
			tb.run("drop", "{t}", "--yes")
			if name == "DynamoDB" { // whose items keep a new table from the same location
				tb.run("clone", "{t}", clone.url+"-again", "--snapshot", "last")
				tb.url = clone.url + "-again"
			} else {
				tb.run("restore", "{t}", "--snapshot", "last")
			}
			wantRows(t, "the table brought back", tb.rows("read", "{t}"), want)
			tb.run("verify", "{t}", "--data")
		})
	}
}

// backdateLog makes every file in a local table's log a month old, ours included.
func (tb *table) backdateLog() {
	tb.t.Helper()
	for i, key := range tb.keys("_delta_log/") {
		at := time.Now().AddDate(0, -1, 0).Add(time.Duration(i) * time.Second)
		if err := os.Chtimes(filepath.Join(tb.url, key), at, at); err != nil {
			tb.t.Fatal(err)
		}
	}
}
