package deltaio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/testenv"
)

// roleVariable makes the test binary a worker process.
const roleVariable = "DELTAIO_TEST_ROLE"

// work is one bundle for a worker process, with its steps serialised as Beam does.
type work struct {
	Read *readFn  `json:",omitempty"`
	Key  *shardFn `json:",omitempty"`
	Task []byte

	Stage *stageFn `json:",omitempty"`
	Shard int64
	Rows  [][]byte
}

func playRole(role string) error {
	ctx := context.Background()
	if role == "pool" {
		pool, err := extworker.StartLoopback(ctx, 0)
		if err != nil {
			return err
		}
		fmt.Println(pool.EnvironmentConfig(ctx))
		_, err = io.Copy(io.Discard, os.Stdin) // until the test ends
		return err
	}
	var w work
	if err := json.NewDecoder(os.Stdin).Decode(&w); err != nil {
		return err
	}
	if w.Stage != nil {
		staged, err := w.Stage.ProcessElement(ctx, w.Shard, iterate(w.Rows))
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(staged)
	}
	var rows []beam.X
	if err := w.Read.ProcessElement(ctx, w.Task, func(row beam.X) { rows = append(rows, row) }); err != nil {
		return err
	}
	w.Key.Setup()
	shards := map[int64][][]byte{}
	for _, row := range rows {
		shard, encoded, err := w.Key.ProcessElement(row)
		if err != nil {
			return err
		}
		shards[shard] = append(shards[shard], encoded)
	}
	return json.NewEncoder(os.Stdout).Encode(shards)
}

// withoutLog returns a way to the server that refuses every listing and all of
// _delta_log, and fails the test if a worker tries. It calls before on the rest.
func withoutLog(t *testing.T, server *testenv.Server, before func(*http.Request)) *testenv.Server {
	return server.Through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "_delta_log") || r.URL.Query().Has("list-type") {
			t.Errorf("a worker asked for %s %s", r.Method, r.URL)
			http.Error(w, "denied", http.StatusForbidden)
			return
		}
		before(r)
		next.ServeHTTP(w, r)
	})
}

func worker(t *testing.T, role string, via *testenv.Server) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable())(t))
	cmd.Env = slices.Concat(os.Environ(), via.Env(), []string{roleVariable + "=" + role})
	return cmd
}

func runBundle[T any](t *testing.T, via *testenv.Server, w work) (output T) {
	t.Helper()
	cmd := worker(t, "bundle", via)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(must(json.Marshal(w))(t)), os.Stderr
	check(t, json.Unmarshal(must(cmd.Output())(t), &output))
	return output
}

// killBundle runs a bundle, and kills its process at its second request of a method.
func killBundle(t *testing.T, server *testenv.Server, method string, w work) {
	t.Helper()
	var requests atomic.Int32
	reached, dead := make(chan struct{}), make(chan struct{})
	cmd := worker(t, "bundle", withoutLog(t, server, func(r *http.Request) {
		if r.Method != method {
			return
		}
		n := requests.Add(1)
		if n == 2 {
			close(reached)
		}
		if n >= 2 {
			<-dead
			panic(http.ErrAbortHandler)
		}
	}))
	cmd.Stdin = bytes.NewReader(must(json.Marshal(w))(t))
	check(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // it is meant to fail
		close(dead)
	}()
	select {
	case <-reached:
		check(t, cmd.Process.Kill())
		<-dead
	case <-dead:
		t.Fatal("the worker ended before it could be killed")
	}
}

func maskedTable(t *testing.T, uri string) []order {
	table := create(t, uri, orders(0, 300), &deltalog.CreateOptions{
		PartitionBy: []string{"region"},
		Properties:  map[string]string{"delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name"},
	})
	deleteRows(t, table, "id < 30")
	return orders(30, 300)
}

// Prism does not retry a bundle, so the test takes the runner's part.
func TestKilledWorkersWithoutTheLogAreRetried(t *testing.T) {
	server := onS3(t)
	from, to := server.URL+"/from", server.URL+"/to"
	want := append(maskedTable(t, from), orders(0, 5)...)
	create(t, to, orders(0, 5), &deltalog.CreateOptions{PartitionBy: []string{"region"}})
	blind := withoutLog(t, server, func(*http.Request) {})

	row := reflect.TypeFor[order]()
	plan := must(planWrite(t.Context(), to, row, WriteOptions{Shards: 2}))(t)
	scan := must(must(openTable(t, from).Snapshot(t.Context(), deltalog.Latest(), nil))(t).Scan(t.Context(), nil))(t)
	var tasks [][]byte
	check(t, packTasks(scan.Tasks(t.Context(), &deltalog.TaskOptions{TargetBytes: 1500}), func(pack []byte) error {
		return unpackTasks(pack, func(task []byte) { tasks = append(tasks, task) })
	}))
	if len(tasks) < 3 {
		t.Fatalf("there are only %d tasks", len(tasks))
	}

	shards := map[int64][][]byte{}
	for i, task := range tasks {
		w := work{Read: &readFn{URL: from, Row: beam.EncodedType{T: row}}, Key: plan.Shard, Task: task}
		if i == 0 {
			killBundle(t, server, http.MethodGet, w)
		}
		for shard, rows := range runBundle[map[int64][][]byte](t, blind, w) {
			shards[shard] = append(shards[shard], rows...)
		}
	}
	var staged []stagedShard
	for shard, rows := range shards {
		w := work{Stage: plan.Stage, Shard: shard, Rows: rows}
		if shard == 0 {
			killBundle(t, server, http.MethodPut, w)
		} else {
			staged = append(staged, runBundle[stagedShard](t, blind, w)) // a duplicate, which also reports
		}
		staged = append(staged, runBundle[stagedShard](t, blind, w))
	}
	wantTable(t, to, 0, orders(0, 5))

	check(t, commitError(t, plan, staged))
	check(t, commitError(t, plan, staged))
	wantTable(t, to, 1, want)
}

func TestPrismRunsReadOnAWorkerProcessWithoutTheLog(t *testing.T) {
	server := onS3(t)
	want := maskedTable(t, server.URL)
	var requests atomic.Int32
	pool := worker(t, "pool", withoutLog(t, server, func(*http.Request) { requests.Add(1) }))
	stdin, stdout := must(pool.StdinPipe())(t), must(pool.StdoutPipe())(t)
	check(t, pool.Start())
	defer func() {
		_ = stdin.Close()
		_ = pool.Wait()
	}()
	address := strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))(t))
	// The pool runs already, but Beam compiles a worker unless it is given a file.
	unused := t.TempDir() + "/worker"
	check(t, os.WriteFile(unused, []byte("unused"), 0o600))
	*jobopts.EnvironmentType, *jobopts.EnvironmentConfig, *jobopts.WorkerBinary = "external", address, unused
	defer func() {
		*jobopts.EnvironmentType, *jobopts.EnvironmentConfig, *jobopts.WorkerBinary = "loopback", "", ""
	}()

	sameRows(t, readAll[order](t, server.URL, deltalog.Latest(), &ReadOptions{TaskBytes: 1500}), want)
	if requests.Load() == 0 {
		t.Error("the worker process read nothing")
	}
}

func TestPipelineHoldsNoCredentials(t *testing.T) {
	server := onS3(t)
	maskedTable(t, server.URL)
	p, s := beam.NewPipelineWithRoot()
	must(Write(t.Context(), s, server.URL, must(Read[order](t.Context(), s, server.URL, deltalog.Latest(), nil))(t), nil))(t)
	edges, _, err := p.Build()
	check(t, err)

	// The steps are nested in the graph as base64, and the tasks are compressed.
	var sent []byte
	for _, edge := range edges {
		if edge.DoFn != nil && edge.DoFn.Recv != nil {
			sent = append(sent, must(json.Marshal(edge.DoFn.Recv))(t)...)
		}
	}
	scan := must(must(openTable(t, server.URL).Snapshot(t.Context(), deltalog.Latest(), nil))(t).Scan(t.Context(), nil))(t)
	for task, err := range scan.Tasks(t.Context(), nil) {
		check(t, err)
		sent = append(sent, must(task.MarshalJSON())(t)...)
	}
	if !bytes.Contains(sent, []byte(`"AppID"`)) {
		t.Fatal("the steps were not found")
	}
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		if bytes.Contains(sent, []byte(server.Options.Config[name])) {
			t.Errorf("the pipeline holds %s", name)
		}
	}
}
