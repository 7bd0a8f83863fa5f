package ingest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/logstore"
)

func newTable() *deltalog.Table {
	return deltalog.OpenStore(logstore.New("mem://table", new(logstore.Memory), nil), nil)
}

func countObjects(t *testing.T, table *deltalog.Table, suffix string) (n int64) {
	for object, err := range table.Store().List(t.Context(), &logstore.ListOptions{Recursive: true}) {
		if strings.HasSuffix(must(object, err).Key, suffix) {
			n++
		}
	}
	return n
}

// manyRows makes several small files' worth of rows before the last one.
func manyRows(t *testing.T, last string) (*Input, LoadOptions) {
	var rows strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&rows, "%d,%d\n", i, i)
	}
	return inputOf(t, Options{chunkBytes: 4096, sampleBytes: 4096}, "k,v\n"+rows.String()+last), LoadOptions{TxnOptions: deltalog.TxnOptions{TargetFileSize: 4096}}
}

func TestFailedLoadLeavesNoFile(t *testing.T) {
	for last, want := range map[string]string{"1,2.7\n": "a, line 5002, column v", ",1\n": "a, line 5002, column k"} {
		table := newTable()
		in, opts := manyRows(t, last)
		opts.Schema = must(actions.ParseDDL("k long not null, v long"))
		if _, err := Load(t.Context(), table, in, opts); err == nil || !strings.HasPrefix(err.Error(), want) || countObjects(t, table, "") > 0 {
			t.Errorf("%v, leaving %d files", err, countObjects(t, table, ""))
		}
	}
}

func TestRestartedLoadKeepsOnlyItsSecondAttempt(t *testing.T) {
	table := newTable()
	in, opts := manyRows(t, "1,2.7\n")
	r := must(Load(t.Context(), table, in, opts))
	if r.Version != 0 || r.Rows != 5001 || r.Schema.Fields[1].Type != actions.Double || r.Files < 2 || r.Files != countObjects(t, table, ".parquet") {
		t.Errorf("%+v, with %d files", r, countObjects(t, table, ".parquet"))
	}
}

func TestLongLoadKeepsEveryValue(t *testing.T) {
	type row struct {
		K int64
		S *string
	}
	const rows = 120_000
	text := []byte("k,s\n")
	for k := range rows {
		text = append(fmt.Appendf(text, "%d,%s", k, strings.Repeat("x", k%7)), '\n')
	}
	table := newTable()
	opts := LoadOptions{TxnOptions: deltalog.TxnOptions{MemoryBudget: 1 << 20}}
	must(Load(t.Context(), table, inputOf(t, Options{chunkBytes: 64 << 10}, string(text)), opts))
	scan := must(must(table.Snapshot(t.Context(), deltalog.Latest(), nil)).Scan(t.Context(), nil))
	next := 0
	for r, err := range deltalog.Rows[row](t.Context(), scan) {
		if err != nil || r.K != int64(next) || (r.S == nil) != (next%7 == 0) || r.S != nil && *r.S != strings.Repeat("x", next%7) {
			t.Fatalf("row %d is %+v: %v", next, r, err)
		}
		next++
	}
	if next != rows {
		t.Errorf("%d rows", next)
	}
}

func TestRacingCreatorsAllSucceed(t *testing.T) {
	table := newTable()
	var group sync.WaitGroup
	for i := range 8 {
		in := inputOf(t, Options{}, []string{"a,b\n1,2\n", "b,a\n1,2\n"}[i%2])
		group.Go(func() {
			if _, err := Load(t.Context(), deltalog.OpenStore(table.Store(), nil), in, LoadOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if totals := must(must(table.Snapshot(t.Context(), deltalog.Latest(), nil)).Totals(t.Context())); totals.Rows != 8 || countObjects(t, table, ".parquet") != 8 {
		t.Errorf("%+v", totals)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, format := range [][3]string{
		{"csv", "id,user,ts,amount,qty,country,note,day\n", "%d,%d,2024-01-%02dT10:%02d:00Z,%d.%02d,%d,C%d,order %d from store %d,2024-01-%02d\n"},
		{"scattered", "id,user,ts,amount,qty,country,note,day,date\n", "%d,%d,2024-01-%02dT10:%02d:00Z,%d.%02d,%d,C%d,order %d,%d,2024-01-%02d\n"},
		{"jsonl", "", `{"id":%d,"user":%d,"ts":"2024-01-%02dT10:%02d:00Z","amount":%d.%02d,"qty":%d,"country":"C%d","note":"order %d from store %d","day":"2024-01-%02d"}` + "\n"},
	} {
		b.Run(format[0], func(b *testing.B) {
			text, n := []byte(format[1]), rand.New(rand.NewPCG(1, 2)).IntN
			for id := range 500_000 {
				day := 1 + id/100_000
				text = fmt.Appendf(text, format[2], id, n(1e7), day, n(60), n(1e4), n(100), n(50), n(10), n(1e9), n(5000), day)
			}
			in := inputOf(b, Options{}, string(text))
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				must(Load(b.Context(), newTable(), in, LoadOptions{PartitionBy: []string{"day"}}))
			}
		})
	}
}
