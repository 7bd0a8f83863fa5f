package integration

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deltactl/deltactl/internal/testenv"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of the random tests")
	appends = flag.Int("appends", 25, "appends by each racing writer, on disk and on S3")
	kills   = flag.Int("kills", 40, "writers to kill, on disk and on S3")
)

const raceSchema = "writer long, n long"

// together calls do(0) to do(n-1) at once, and reports their errors.
func together(t *testing.T, n int, do func(i int) error) {
	t.Helper()
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			if err := do(i); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

// appendMany appends one row n times, each from a new process.
func (tb *table) appendMany(writer, n int) error {
	for i := range n {
		if _, err := tb.try(fmt.Sprintf(`{"writer":%d,"n":%d}`, writer, i), "write", "{t}", "-", "--format", "jsonl", "--schema", raceSchema); err != nil {
			return err
		}
	}
	return nil
}

func raceRows(writers, each int) (rows []testenv.Row) {
	for i := range writers * each {
		rows = append(rows, testenv.Row{"writer": i / each, "n": i % each})
	}
	return rows
}

var logFile = regexp.MustCompile(`^_delta_log/(\d{20}\.(json|crc|checkpoint\.parquet)|_last_checkpoint)$`)

// wantNoStrays fails if the log holds anything but a log's files.
func (tb *table) wantNoStrays() {
	tb.t.Helper()
	for _, key := range tb.keys("_delta_log/") {
		if !logFile.MatchString(key) {
			tb.t.Errorf("a stray file in the log: %s", key)
		}
	}
}

func TestRacingProcessesCreateATableAndAppendEachRowOnce(t *testing.T) {
	for _, c := range []struct {
		store         string
		writers, each int
	}{{"disk", 16, *appends}, {"S3", 16, *appends}, {"GCS", 6, 4}, {"Azure", 6, 4}, {"DynamoDB", 6, 4}} {
		t.Run(c.store, func(t *testing.T) {
			tb := tableAt(t, stores[c.store](t))
			together(t, c.writers, func(writer int) error { return tb.appendMany(writer, c.each) })
			wantRows(t, "rows", tb.rows("read", "{t}"), raceRows(c.writers, c.each))
			n := c.writers * c.each
			wantRows(t, "totals", pick([]testenv.Row{tb.record("describe", "{t}")}, "version", "totalRows"), []testenv.Row{{"version": n - 1, "totalRows": n}})
			if files := tb.keys("part-"); len(files) != n {
				t.Errorf("%d data files, want %d", len(files), n)
			}
			if c.store != "DynamoDB" { // where a commit's temporary file is part of the protocol
				tb.wantNoStrays()
			}
		})
	}
}

func TestRacingProcessesAppendBesideDeltaRS(t *testing.T) {
	for _, store := range []string{"disk", "S3"} {
		t.Run(store, func(t *testing.T) {
			const writers = 4
			tb, deltaRS := tableAt(t, stores[store](t)), testenv.DeltaRS(t)
			tb.sql("CREATE TABLE {t} (writer BIGINT, n BIGINT) TBLPROPERTIES ('delta.checkpointInterval' = '7')")
			together(t, writers, func(writer int) error {
				if writer > 0 {
					return tb.appendMany(writer, *appends)
				}
				_, err := deltaRS.Try(`
					patient = deltalake.CommitProperties(max_commit_retries=1000)
					for n in range(each):
						write_deltalake(uri, pa.table({"writer": [0], "n": [n]}), mode="append", storage_options=options, commit_properties=patient)`,
					testenv.Vars{"uri": tb.url, "options": tb.config, "each": *appends})
				return err
			})
			wantRows(t, "rows, by deltactl", tb.rows("read", "{t}"), raceRows(writers, *appends))
			wantRows(t, "rows, by delta-rs", tb.deltaRS("SELECT * FROM {t}"), raceRows(writers, *appends))
			if total := integer(t, tb.record("describe", "{t}")["totalRows"]); total != int64(writers**appends) {
				t.Errorf("describe counts %d rows, want %d", total, writers**appends)
			}
		})
	}
}

func TestWritersThatLoseLeaveNothingBehind(t *testing.T) {
	for _, store := range []string{"disk", "S3", "GCS", "Azure"} {
		t.Run(store, func(t *testing.T) {
			tb := tableAt(t, stores[store](t))
			tb.write(`{"writer":-1}`)
			won := make([]bool, 12)
			together(t, len(won), func(writer int) error {
				_, err := tb.try(fmt.Sprintf(`{"writer":%d}`, writer), "write", "{t}", "-", "--format", "jsonl", "--mode", "overwrite")
				if won[writer] = err == nil; err != nil && !strings.Contains(err.Error(), "exit status 7") {
					return err
				}
				return nil
			})
			var got, want []testenv.Row
			for writer, ok := range won {
				if ok {
					want = append(want, testenv.Row{"writer": writer})
				}
			}
			for version := range integer(t, tb.record("describe", "{t}")["version"]) {
				got = append(got, tb.rows("read", "{t}", "--version", fmt.Sprint(version+1))...)
			}
			t.Logf("%d of %d overwrites won", len(want), len(won))
			wantRows(t, "one version for each winner", got, want)
			if files := tb.keys("part-"); len(files) != len(want)+1 {
				t.Errorf("%d data files, want %d", len(files), len(want)+1)
			}
			tb.wantNoStrays()
		})
	}
}

func TestAKilledWriterLeavesTheOldVersionOrTheNew(t *testing.T) {
	// Each commit replaces four files, and writes a checksum and a checkpoint.
	generation := func(n int) (lines string) {
		for p := range 4 {
			lines += fmt.Sprintf(`{"p":%d,"generation":%d}`+"\n", p, n)
		}
		return lines
	}
	for _, store := range []string{"disk", "S3"} {
		t.Run(store, func(t *testing.T) {
			tb, random := tableAt(t, stores[store](t)), rand.New(rand.NewPCG(*seed, 0))
			start := time.Now()
			tb.write(generation(0), "--partition-by", "p", "--property", "delta.checkpointInterval=1")
			// The delay drifts towards the moment of the commit, however fast the machine is.
			delay, version, current := time.Since(start), int64(0), 0
			for n := 1; n <= *kills; n++ {
				cmd := tb.command("write", "{t}", "-", "--format", "jsonl", "--mode", "overwrite")
				cmd.Stdin = strings.NewReader(generation(n))
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(delay/2 + time.Duration(random.Int64N(int64(delay))))
				_ = cmd.Process.Kill() // it may have finished
				finished := cmd.Wait() == nil
				if cmd.ProcessState.ExitCode() > 0 {
					t.Fatalf("write %d failed by itself: %v", n, cmd.ProcessState)
				}
				// A request that was on its way can still land, so each version is read by number.
				now := tb.record("describe", "{t}")
				for latest := integer(t, now["version"]); version < latest; {
					version++
					rows := tb.rows("read", "{t}", "--version", fmt.Sprint(version))
					if len(rows) == 0 || int(integer(t, rows[0]["generation"])) <= current || integer(t, now["totalRows"]) != 4 {
						t.Fatalf("version %d has %v after generation %d, and describe says %v", version, rows, current, now)
					}
					current = int(integer(t, rows[0]["generation"]))
					wantRows(t, fmt.Sprint("version ", version), rows, jsonRows(t, generation(current)))
				}
				switch {
				case current == n:
					delay -= delay / 5
				case finished:
					t.Fatalf("write %d succeeded, but the table has generation %d", n, current)
				default:
					delay += delay / 4
				}
			}
			t.Logf("%d of %d writes landed", version, *kills)
			if version == 0 || version == int64(*kills) {
				t.Error("every kill fell on the same side of the commit")
			}
			tb.write(generation(-1), "--mode", "overwrite")
			wantRows(t, "the next write, by delta-rs", tb.deltaRS("SELECT * FROM {t}"), jsonRows(t, generation(-1)))
		})
	}
}
