package deltaio

import (
	"encoding/json"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/testenv"
	"github.com/deltactl/deltactl/logstore"
)

type (
	justID      struct{ ID int64 }
	orderChange struct {
		ID int64
		Change
	}
	withUnknown  struct{ ID, Weight int64 }
	withRat      struct{ Prices []*big.Rat }
	withAny      struct{ Note any }
	withHidden   struct{ justID }
	unregistered struct{ ID int64 }
)

func init() {
	Register[justID]()
	Register[orderChange]()
	Register[withUnknown]()
}

func readAll[T any](t *testing.T, uri string, at deltalog.At, opts *ReadOptions) []T {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	return collect[T](t, p, must(Read[T](t.Context(), s, uri, at, opts))(t))
}

func TestReadEqualsTheCommandOnSparksDeletionVectorsAndColumnMapping(t *testing.T) {
	server, dir := onS3(t), t.TempDir()
	testenv.Spark(t).Python(t, `
name = f"delta.`+"`{dir}`"+`"
spark.conf.set("parquet.block.size", 8192)  # Delta drops this as a writer's option
(spark.range(6000, numPartitions=1)
    .selectExpr("id", "if(id % 2 = 0, 'east', 'far west') AS region", "if(id % 4 = 0, NULL, md5(string(id))) AS remark")
    .write.format("delta").partitionBy("region")
    .option("delta.columnMapping.mode", "name").option("delta.enableDeletionVectors", "true").save(dir))
spark.conf.unset("parquet.block.size")
spark.sql(f"ALTER TABLE {name} RENAME COLUMN remark TO note")
spark.sql(f"DELETE FROM {name} WHERE id % 7 = 0")
None`, testenv.Vars{"dir": dir})
	store := server.Open(t)
	check(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return store.Put(t.Context(), filepath.ToSlash(must(filepath.Rel(dir, path))(t)), must(os.ReadFile(path))(t))
	}))

	const taskBytes = 16 << 10
	table := openTable(t, server.URL)
	snap := must(table.Snapshot(t.Context(), deltalog.Latest(), nil))(t)
	files, tasksWithRows := 0, 0
	for file, err := range snap.Files(t.Context(), nil) {
		check(t, err)
		if files++; file.DeletionVector == nil || file.PartitionValues["region"] != "" {
			t.Fatalf("%s lacks a deletion vector, or mapped names", file.Path)
		}
	}
	for task, err := range must(snap.Scan(t.Context(), nil))(t).Tasks(t.Context(), &deltalog.TaskOptions{TargetBytes: taskBytes}) {
		check(t, err)
		for _, err := range must(table.ScanTask(t.Context(), task, nil))(t).Batches(t.Context()) {
			check(t, err)
			tasksWithRows++
			break
		}
	}
	if tasksWithRows <= files {
		t.Fatalf("%d files gave %d tasks with rows, so none was split", files, tasksWithRows)
	}

	command := func(args ...string) []byte {
		return must(exec.Command(testenv.Binary(t), append([]string{"read", server.URL, "-o", "jsonl"}, args...)...).Output())(t)
	}
	want := parseLines[order](t, command())
	if len(want) != 6000-858 {
		t.Fatalf("the command read %d rows", len(want))
	}
	sameRows(t, readAll[order](t, server.URL, deltalog.Latest(), &ReadOptions{TaskBytes: taskBytes}), want)
	sameRows(t,
		readAll[justID](t, server.URL, deltalog.Latest(), &ReadOptions{Where: "region = ? AND note > ?", Args: []any{"far west", "c"}, TaskBytes: taskBytes}),
		parseLines[justID](t, command("--columns", "id", "--where", "region = 'far west' AND note > 'c'")))
}

func TestReadTravelsInTime(t *testing.T) {
	uri := onS3(t).URL
	table := create(t, uri, orders(0, 10), nil)
	appendRows(t, table, orders(10, 20))
	second := must(must(table.Snapshot(t.Context(), deltalog.Latest(), nil))(t).Timestamp(t.Context()))(t)
	deleteRows(t, table, "id < 5")
	must(table.NamedSnapshots().Create(t.Context(), "kept", deltalog.Latest(), nil))(t)
	deleteRows(t, table, "id >= 15")
	for at, want := range map[deltalog.At][]order{
		deltalog.Version(0):    orders(0, 10),
		deltalog.AsOf(second):  orders(0, 20),
		deltalog.Named("kept"): orders(5, 20),
		deltalog.Latest():      orders(5, 15),
	} {
		sameRows(t, readAll[order](t, uri, at, nil), want)
	}
	sameRows(t, readAll[order](t, uri, deltalog.Latest(), &ReadOptions{Where: "id > 100"}), nil)
}

func TestReadFixesTheVersionWhenThePipelineIsBuilt(t *testing.T) {
	uri := onS3(t).URL
	table := create(t, uri, orders(0, 10), nil)
	p, s := beam.NewPipelineWithRoot()
	rows := must(Read[order](t.Context(), s, uri, deltalog.Latest(), nil))(t)
	appendRows(t, table, orders(10, 20))
	deleteRows(t, table, "id < 5")
	sameRows(t, collect[order](t, p, rows), orders(0, 10))
}

func TestReadOfALostFileFailsThePipeline(t *testing.T) {
	uri := onS3(t).URL
	table := create(t, uri, orders(0, 10), nil)
	p, s := beam.NewPipelineWithRoot()
	must(Read[order](t.Context(), s, uri, deltalog.Latest(), nil))(t)
	for file, err := range must(table.Snapshot(t.Context(), deltalog.Latest(), nil))(t).Files(t.Context(), nil) {
		check(t, err)
		must(table.Store().Delete(t.Context(), []string{file.Path}))(t)
	}
	wantError(t, execute(t, p), nil, "is gone (hint: keep the version in a named snapshot")
}

func TestReadChangesGivesTheRange(t *testing.T) {
	uri := onS3(t).URL
	table := create(t, uri, orders(0, 10), &deltalog.CreateOptions{Properties: map[string]string{
		"delta.enableChangeDataFeed": "true", "delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name",
	}})
	appendRows(t, table, orders(10, 12))
	deleteRows(t, table, "id IN (3, 4, 11)")
	appendRows(t, table, orders(12, 20))
	change := func(id int64, kind string, version int64) orderChange {
		snap := must(table.Snapshot(t.Context(), deltalog.Version(version), nil))(t)
		return orderChange{id, Change{kind, version, must(snap.Timestamp(t.Context()))(t).UTC()}}
	}
	p, s := beam.NewPipelineWithRoot()
	rows := must(ReadChanges[orderChange](t.Context(), s, uri, deltalog.Version(1), deltalog.Version(2), &ReadOptions{Where: "id != 4", TaskBytes: 500}))(t)
	sameRows(t, collect[orderChange](t, p, beam.Reshuffle(s, rows)), []orderChange{
		change(10, "insert", 1), change(11, "insert", 1), change(3, "delete", 2), change(11, "delete", 2),
	})
}

func readError[T any](t *testing.T, uri string, at deltalog.At, opts *ReadOptions) error {
	_, err := Read[T](t.Context(), beam.NewPipeline().Root(), uri, at, opts)
	return err
}

func TestReadRefusesMistakesBeforeThePipelineRuns(t *testing.T) {
	uri, latest := t.TempDir(), deltalog.Latest()
	wantError(t, readError[order](t, uri, latest, nil), deltalog.ErrNotFound, "")
	create(t, uri, orders(0, 3), nil)
	wantError(t, readError[order](t, uri, deltalog.Version(7), nil), deltalog.ErrUnavailable, "7")
	wantError(t, readError[order](t, uri, deltalog.AsOf(time.Unix(0, 0)), nil), deltalog.ErrUnavailable, "")
	wantError(t, readError[order](t, uri, latest, &ReadOptions{Where: "weight > 1"}), deltalog.ErrInvalidArgument, "weight")
	wantError(t, readError[order](t, uri, latest, &ReadOptions{TaskBytes: -1}), deltalog.ErrInvalidArgument, "size")
	wantError(t, readError[withUnknown](t, uri, latest, nil), deltalog.ErrInvalidArgument, "Weight")
	wantError(t, readError[unregistered](t, uri, latest, nil), deltalog.ErrInvalidArgument, "not registered")
	wantError(t, readError[map[string]any](t, uri, latest, nil), deltalog.ErrInvalidArgument, "struct")
	wantError(t, readError[withRat](t, uri, latest, nil), deltalog.ErrInvalidArgument, "withRat.Prices")
	wantError(t, readError[withAny](t, uri, latest, nil), deltalog.ErrInvalidArgument, "withAny.Note")
	wantError(t, readError[withHidden](t, uri, latest, nil), deltalog.ErrInvalidArgument, "withHidden.justID")
	_, err := ReadChanges[orderChange](t.Context(), beam.NewPipeline().Root(), uri, deltalog.Version(0), latest, nil)
	wantError(t, err, deltalog.ErrUnavailable, "")
}

func TestPacksHoldEveryTaskOnce(t *testing.T) {
	table := create(t, t.TempDir(), orders(0, 3000), nil)
	scan := must(must(table.Snapshot(t.Context(), deltalog.Latest(), nil))(t).Scan(t.Context(), nil))(t)
	tasks := scan.Tasks(t.Context(), &deltalog.TaskOptions{TargetBytes: 2})
	var got, want []string
	for task, err := range tasks {
		check(t, err)
		want = append(want, string(must(json.Marshal(task))(t))+"\n")
	}
	packs := 0
	check(t, packTasks(tasks, func(pack []byte) error {
		packs++
		return unpackTasks(pack, func(task []byte) { got = append(got, string(task)) })
	}))
	if packs < 2 || !slices.Equal(got, want) {
		t.Errorf("%d packs gave %d tasks; want several packs, and the %d tasks that went in", packs, len(got), len(want))
	}
}

func TestPlanTravelsThroughAFolder(t *testing.T) {
	server := onS3(t)
	uri, opts := server.URL+"/table", &ReadOptions{PlanURL: server.URL + "/plans", TaskBytes: 1500}
	want := maskedTable(t, uri)
	sameRows(t, readAll[order](t, uri, deltalog.Latest(), opts), want)

	p, s := beam.NewPipelineWithRoot()
	must(Read[order](t.Context(), s, uri, deltalog.Latest(), opts))(t)
	store := server.Open(t)
	for object, err := range store.List(t.Context(), &logstore.ListOptions{Prefix: "plans/", Recursive: true}) {
		check(t, err)
		must(store.Delete(t.Context(), []string{object.Key}))(t)
	}
	wantError(t, execute(t, p), nil, "0.jsonl.zst")
}

// BenchmarkPlan builds a pipeline that reads the table at $DELTAIO_TABLE, which
// must have an integer column named id, and reports the size of its graph.
// $DELTAIO_PLAN is the PlanURL.
func BenchmarkPlan(b *testing.B) {
	uri := os.Getenv("DELTAIO_TABLE")
	if uri == "" {
		b.Skip("DELTAIO_TABLE is not set")
	}
	for b.Loop() {
		p, s := beam.NewPipelineWithRoot()
		must(Read[justID](b.Context(), s, uri, deltalog.Latest(), &ReadOptions{PlanURL: os.Getenv("DELTAIO_PLAN")}))(b)
		edges, _, err := p.Build()
		check(b, err)
		graph := must(graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}}))(b)
		b.ReportMetric(float64(proto.Size(graph)), "graph-bytes")
	}
}
