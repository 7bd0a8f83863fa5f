package deltalog_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/logstore/storetest"
)

func TestScanOpensOnlyFilesThatMayMatchAndWritesNothing(t *testing.T) {
	l := newLedger(t, nil)
	for i := range int64(12) {
		l.change("", 10*i, 10*i+1)
	}
	counter := storetest.NewCounter(l.store)
	l.Table = l.on(counter.Store)
	ids, err := l.ids(l.scan(deltalog.Latest(), &deltalog.ScanOptions{Where: "ID = ?", Args: []any{31}}))
	if err != nil || !slices.Equal(ids, []int64{31}) {
		t.Fatalf("got %v, %v", ids, err)
	}
	opened := map[string]bool{}
	for _, call := range counter.Calls() {
		if strings.HasPrefix(call.Key, "part-") {
			opened[call.Key] = true
		}
	}
	if reads := counter.Requests(storetest.OpGet, storetest.OpList, storetest.OpStat); len(opened) != 1 || reads != counter.Requests() {
		t.Errorf("opened %d data files, and %d of %d requests were reads", len(opened), reads, counter.Requests())
	}
}

func TestLimitIsExactAndLeaksNothing(t *testing.T) {
	l := newLedger(t, nil)
	l.change("", 1, 2, 3)
	l.change("", 4, 5, 6)
	for limit, want := range map[int64]int64{0: 6, 1: 1, 3: 3, 4: 4, 9: 6} {
		mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
		var rows int64
		for batch, err := range l.scan(deltalog.Latest(), &deltalog.ScanOptions{Limit: limit, BatchRows: 2, Allocator: mem}).Batches(t.Context()) {
			l.check(err)
			rows += batch.NumRows()
		}
		if mem.AssertSize(t, 0); rows != want {
			t.Errorf("limit %d gave %d rows", limit, rows)
		}
	}
}

func TestMissingFileIsDamageOnlyInTheLatestVersion(t *testing.T) {
	for _, prefix := range []string{"part-", "deletion_vector_"} {
		l := newLedger(t, map[string]string{"delta.enableDeletionVectors": "true"})
		l.change("", 1, 2)
		l.change("id = 1")
		l.erase(prefix)
		if _, err := l.ids(l.scan(deltalog.Version(2), nil)); !errors.Is(err, deltalog.ErrCorrupt) || !strings.Contains(err.Error(), prefix) {
			t.Errorf("latest version: got %v", err)
		}
		l.change("", 3)
		if _, err := l.ids(l.scan(deltalog.Version(2), nil)); !errors.Is(err, deltalog.ErrUnavailable) || !strings.Contains(err.Error(), "vacuumed") {
			t.Errorf("old version: got %v", err)
		}
	}
}

func TestTasksGiveEachRowOnceWithoutTheLog(t *testing.T) {
	l := newLedger(t, map[string]string{"delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name"})
	l.change("", 1, 2, 3, 4)
	l.change("", 5, 6, 7)
	l.change("id = 5")
	paris, err := time.LoadLocation("Europe/Paris")
	l.check(err)
	var plans [][][]byte
	for _, zone := range []*time.Location{paris, time.FixedZone("one", 3600)} {
		scan := l.scan(deltalog.Latest(), &deltalog.ScanOptions{Where: "hour(at) > ?", Args: []any{3}, Location: zone})
		for target, wantTasks := range map[int64]func(int) bool{0: func(n int) bool { return n == 1 }, 50: func(n int) bool { return n > 4 }} {
			var plan [][]byte
			for task, err := range scan.Tasks(t.Context(), &deltalog.TaskOptions{TargetBytes: target}) {
				l.check(err)
				message, err := json.Marshal(task)
				l.check(err)
				plan = append(plan, message)
			}
			if plans = append(plans, plan); !wantTasks(len(plan)) {
				t.Errorf("target %d gave %d tasks", target, len(plan))
			}
		}
	}
	l.erase("_delta_log/")
	for _, plan := range plans {
		var all []int64
		for _, message := range plan {
			all = append(all, l.taskIDs(l.Table, message)...)
		}
		if slices.Sort(all); !slices.Equal(all, []int64{3, 4, 6, 7}) {
			t.Errorf("%d tasks gave %v", len(plan), all)
		}
	}
}

func (l *ledger) taskIDs(table *deltalog.Table, message []byte) []int64 {
	l.t.Helper()
	var task deltalog.Task
	l.check(json.Unmarshal(message, &task))
	scan, err := table.ScanTask(l.t.Context(), &task, nil)
	l.check(err)
	ids, err := l.ids(scan)
	l.check(err)
	return ids
}

func TestTaskOfTheFirstFormatStillReads(t *testing.T) {
	l := &ledger{t: t}
	message, err := os.ReadFile("testdata/task-v1.json")
	l.check(err)
	if ids := l.taskIDs(sampleAt(deltalog.Latest()).Table(), message); !slices.Equal(ids, []int64{2, 4}) {
		t.Errorf("got %v", ids)
	}
	for text, kind := range map[string]error{`{"formatVersion":2}`: deltalog.ErrUnsupported, `{}`: deltalog.ErrInvalidArgument} {
		if err := json.Unmarshal([]byte(text), new(deltalog.Task)); !errors.Is(err, kind) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAnEmptyTaskIsRefused(t *testing.T) {
	for _, task := range []*deltalog.Task{nil, {}} {
		if _, err := sampleAt(deltalog.Latest()).Table().ScanTask(t.Context(), task, nil); !errors.Is(err, deltalog.ErrInvalidArgument) {
			t.Errorf("got %v", err)
		}
	}
}
