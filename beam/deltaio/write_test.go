package deltaio

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/testenv"
	"github.com/deltactl/deltactl/logstore"
)

func init() {
	Register[everything]()
	register.Function1x2(failOnSeven)
	register.Function1x2(atItsMinute)
}

func write[T any](t *testing.T, uri string, rows []T, opts *WriteOptions) Result {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	results := collect[Result](t, p, must(Write(t.Context(), s, uri, beam.CreateList(s, rows), opts))(t))
	if len(results) != 1 {
		t.Fatalf("got the results %+v, want one", results)
	}
	return results[0]
}

func dataFiles(t *testing.T, store *logstore.Store) (count int) {
	for object, err := range store.List(context.WithoutCancel(t.Context()), &logstore.ListOptions{Recursive: true}) {
		check(t, err)
		if filepath.Ext(object.Key) == ".parquet" {
			count++
		}
	}
	return count
}

func TestSparkReadsWhatWasCreatedAppendedAndOverwritten(t *testing.T) {
	server := onS3(t)
	twins := append(orders(0, 500), orders(0, 50)...) // equal rows are not duplicates
	created := write(t, server.URL, twins, &WriteOptions{
		PartitionBy: []string{"region"}, Shards: 4, Properties: map[string]string{"delta.columnMapping.mode": "name"},
	})
	if want := (Result{Version: 0, Committed: true, Rows: 550, Files: 12}); created != want {
		t.Errorf("got %+v, want %+v", created, want)
	}
	write(t, server.URL, orders(500, 600), &WriteOptions{Shards: 2})
	write(t, server.URL, orders(700, 750), &WriteOptions{Shards: 2, Overwrite: true})
	wantTable(t, server.URL, 2, orders(700, 750))

	store, dir := server.Open(t), t.TempDir()
	for object, err := range store.List(t.Context(), &logstore.ListOptions{Recursive: true}) {
		check(t, err)
		path := filepath.Join(dir, filepath.FromSlash(object.Key))
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, must(store.Read(t.Context(), object.Key))(t), 0o600))
	}
	for version, want := range [][]order{twins, slices.Concat(twins, orders(500, 600)), orders(700, 750)} {
		rows := testenv.Spark(t).Rows(t, `spark.read.format("delta").option("versionAsOf", version).load(dir)`, testenv.Vars{"dir": dir, "version": version})
		var got []order
		check(t, json.Unmarshal(must(json.Marshal(rows))(t), &got))
		sameRows(t, got, want)
	}
}

type (
	point struct {
		X float64
		Y *int32
	}
	everything struct {
		Tiny    int8
		Small   int16
		Long    *int64
		Single  float32
		Flag    *bool
		Text    *string
		Blob    []byte
		Price   *string    `delta:",decimal(38,2)"`
		Day     *time.Time `delta:",date"`
		At      time.Time
		Tags    []*string
		Counts  map[string]*int64
		Where   *point
		Route   []point
		Moments []time.Time
	}
)

func TestNullsAndNestedValuesSurviveTheTripBetweenWorkers(t *testing.T) {
	moment := time.Date(1969, 12, 31, 23, 59, 59, 999999000, time.UTC)
	rows := []everything{
		{At: moment},
		{At: moment, Text: new(""), Blob: []byte{}, Tags: []*string{}, Counts: map[string]*int64{}, Where: &point{}, Route: []point{}},
		{
			Tiny: -128, Small: 32767, Long: new(int64(math.MinInt64)), Single: 0.1, Flag: new(false), Text: new("naïve\n"), Blob: []byte{0, 255},
			Price: new("123456789012345678901234567890123456.78"), Day: new(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)), At: moment,
			Tags: []*string{nil, new("a")}, Counts: map[string]*int64{"a": nil, "b": new(int64(2))},
			Where: &point{1.5, new(int32(-7))}, Route: []point{{X: 1}, {X: 2}}, Moments: []time.Time{moment},
		},
	}
	from, to := t.TempDir(), t.TempDir()
	create(t, from, rows, nil)
	p, s := beam.NewPipelineWithRoot()
	read := must(Read[everything](t.Context(), s, from, deltalog.Latest(), nil))(t)
	must(Write(t.Context(), s, to, beam.Reshuffle(s, read), nil))(t)
	check(t, execute(t, p))
	wantTable(t, to, 0, rows)
}

func TestWriteOfNoRows(t *testing.T) {
	uri, none := t.TempDir(), []order{}
	write(t, uri, none, nil)
	wantTable(t, uri, 0, none)
	appendRows(t, openTable(t, uri), orders(0, 5))
	if got := write(t, uri, none, nil); got != (Result{Version: 1}) {
		t.Errorf("an empty append gave %+v", got)
	}
	write(t, uri, none, &WriteOptions{Overwrite: true})
	wantTable(t, uri, 2, none)
}

func atItsMinute(o order) (beam.EventTime, order) { return mtime.FromMilliseconds(o.ID * 60_000), o }

func TestWindowedRowsMakeOneVersion(t *testing.T) {
	uri := t.TempDir()
	p, s := beam.NewPipelineWithRoot()
	rows := beam.WindowInto(s, window.NewFixedWindows(time.Minute), beam.ParDo(s, atItsMinute, beam.CreateList(s, orders(0, 20))))
	must(Write(t.Context(), s, uri, rows, &WriteOptions{Shards: 2}))(t)
	check(t, execute(t, p))
	wantTable(t, uri, 0, orders(0, 20))
}

func TestAppIDMakesARerunHarmless(t *testing.T) {
	uri := onS3(t).URL
	for i, step := range []struct {
		version int64
		commits bool
	}{{1, true}, {1, false}, {2, true}, {1, false}} {
		got := write(t, uri, orders(10*i, 10*i+10), &WriteOptions{AppID: "nightly", AppVersion: step.version, Shards: 2})
		if got.Committed != step.commits {
			t.Errorf("run %d gave %+v", i, got)
		}
	}
	wantTable(t, uri, 1, append(orders(0, 10), orders(20, 30)...))
}

func TestDuplicatedShardsAndCommitStepsDoubleNoRow(t *testing.T) {
	server := onS3(t)
	create(t, server.URL, orders(0, 10), nil)
	p, s := beam.NewPipelineWithRoot()
	rows := beam.CreateList(s, orders(10, 200))
	plan := must(planWrite(t.Context(), server.URL, rows.Type().Type(), WriteOptions{Shards: 3}))(t)
	twice := beam.Flatten(s, plan.stageAll(s.Scope("first"), rows), plan.stageAll(s.Scope("second"), rows))
	results := collect[Result](t, p, beam.Flatten(s, plan.commitAll(s.Scope("first"), twice), plan.commitAll(s.Scope("second"), twice)))
	sameRows(t, results, []Result{{Version: 1}, {Version: 1, Committed: true, Rows: 190, Files: 3}})
	wantTable(t, server.URL, 1, orders(0, 200))
	if got := dataFiles(t, server.Open(t)); got != 1+2*3 {
		t.Errorf("the store has %d files, so the shards were not staged twice", got)
	}
}

func failOnSeven(o order) (order, error) {
	if o.ID == 7 {
		return o, errors.New("unlucky")
	}
	return o, nil
}

func TestFailedPipelineLeavesTheTableAsItWas(t *testing.T) {
	t.Run("a step before the write fails", func(t *testing.T) {
		uri := onS3(t).URL
		p, s := beam.NewPipelineWithRoot()
		must(Write(t.Context(), s, uri, beam.ParDo(s, failOnSeven, beam.CreateList(s, orders(0, 20))), nil))(t)
		wantError(t, execute(t, p), nil, "unlucky")
		_, err := openTable(t, uri).Snapshot(t.Context(), deltalog.Latest(), nil)
		wantError(t, err, deltalog.ErrNotFound, "")
	})
	t.Run("one shard breaks a constraint", func(t *testing.T) {
		uri := onS3(t).URL
		create(t, uri, orders(0, 10), &deltalog.CreateOptions{Properties: map[string]string{"delta.constraints.lucky": "id != 13"}})
		p, s := beam.NewPipelineWithRoot()
		must(Write(t.Context(), s, uri, beam.CreateList(s, orders(10, 100)), &WriteOptions{Overwrite: true, Shards: 4}))(t)
		wantError(t, execute(t, p), nil, "lucky")
		wantTable(t, uri, 0, orders(0, 10))
	})
}

func writeError[T any](t *testing.T, uri string, rows []T, opts *WriteOptions) error {
	s := beam.NewPipeline().Root()
	_, err := Write(t.Context(), s, uri, beam.CreateList(s, rows), opts)
	return err
}

func TestWriteRefusesMistakesBeforeThePipelineRuns(t *testing.T) {
	uri, rows := t.TempDir(), orders(0, 3)
	wantError(t, writeError(t, uri, rows, &WriteOptions{PartitionBy: []string{"weight"}}), deltalog.ErrInvalidArgument, "weight")
	create(t, uri, rows, &deltalog.CreateOptions{Properties: map[string]string{"delta.appendOnly": "true"}})
	wantError(t, writeError(t, uri, rows, &WriteOptions{Overwrite: true}), nil, "append")
	wantError(t, writeError(t, uri, rows, &WriteOptions{PartitionBy: []string{"region"}}), deltalog.ErrInvalidArgument, "partitioned")
	wantError(t, writeError(t, uri, rows, &WriteOptions{Shards: -1}), deltalog.ErrInvalidArgument, "negative")
	wantError(t, writeError(t, uri, rows, &WriteOptions{AppVersion: 1}), deltalog.ErrInvalidArgument, "AppID")
	wantError(t, writeError(t, uri, rows, &WriteOptions{Base: deltalog.Version(0)}), deltalog.ErrInvalidArgument, "Overwrite")
	wantError(t, writeError(t, uri, []withUnknown{{}}, nil), nil, "weight")
	wantError(t, writeError(t, uri, []string{"a"}, nil), deltalog.ErrInvalidArgument, "struct")
	wantTable(t, uri, 0, rows)
}
