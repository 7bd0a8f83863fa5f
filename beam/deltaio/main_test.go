package deltaio

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/testenv"
	_ "github.com/deltactl/deltactl/logstore/s3store"
)

type order struct {
	ID     int64   `json:"id"`
	Region string  `json:"region"`
	Note   *string `json:"note"`
}

func init() {
	Register[order]()
	register.DoFn1x1[beam.X, error](&collectFn{})
}

func TestMain(m *testing.M) {
	flag.Parse()
	beam.Init()
	if role := os.Getenv(roleVariable); role != "" {
		if err := playRole(role); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must unwraps a result: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// onS3 returns an empty folder on MinIO, which this process's environment reaches.
func onS3(t *testing.T) *testenv.Server {
	server := testenv.S3(t)
	server.Setenv(t)
	return server
}

func execute(t *testing.T, p *beam.Pipeline) error {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	_, err := prism.Execute(ctx, p)
	return err
}

// collectFn appends elements to a file as lines of JSON, from any process.
type collectFn struct{ Path string }

var collecting sync.Mutex

func (f *collectFn) ProcessElement(element beam.X) error {
	line, err := json.Marshal(element)
	if err != nil {
		return err
	}
	collecting.Lock()
	defer collecting.Unlock()
	file, err := os.OpenFile(f.Path, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(append(line, '\n'))
	return err
}

// collect runs a pipeline and returns the elements of one of its collections.
func collect[T any](t *testing.T, p *beam.Pipeline, elements beam.PCollection) []T {
	t.Helper()
	path := t.TempDir() + "/elements"
	check(t, os.WriteFile(path, nil, 0o600))
	beam.ParDo0(p.Root(), &collectFn{path}, elements)
	check(t, execute(t, p))
	return parseLines[T](t, must(os.ReadFile(path))(t))
}

func parseLines[T any](t *testing.T, text []byte) (list []T) {
	t.Helper()
	for line := range strings.Lines(string(text)) {
		var value T
		check(t, json.Unmarshal([]byte(line), &value))
		list = append(list, value)
	}
	return list
}

// sameRows compares rows in any order, counting duplicates.
func sameRows[T any](t *testing.T, got, want []T) {
	t.Helper()
	sorted := func(rows []T) (lines []string) {
		for _, row := range rows {
			lines = append(lines, string(must(json.Marshal(row))(t)))
		}
		slices.Sort(lines)
		return lines
	}
	g, w := sorted(got), sorted(want)
	if len(g) != len(w) {
		t.Fatalf("got %d rows, want %d", len(g), len(w))
	}
	for i := range g {
		if g[i] != w[i] {
			t.Fatalf("got the row\n%s\nwant\n%s", g[i], w[i])
		}
	}
}

func orders(from, to int) (list []order) {
	for id := from; id < to; id++ {
		row := order{ID: int64(id), Region: []string{"east", "west", "far north/1"}[id%3]}
		if id%4 != 0 {
			row.Note = new(fmt.Sprint("note ", id))
		}
		list = append(list, row)
	}
	return list
}

func openTable(t *testing.T, uri string) *deltalog.Table {
	table := must(deltalog.Open(t.Context(), uri, nil))(t)
	t.Cleanup(func() { _ = table.Close() })
	return table
}

// create makes a table whose version 0 has the rows.
func create[T any](t *testing.T, uri string, rows []T, opts *deltalog.CreateOptions) *deltalog.Table {
	t.Helper()
	table := openTable(t, uri)
	txn := must(table.BeginCreate(t.Context(), must(deltalog.SchemaOf[T]())(t), opts))(t)
	check(t, deltalog.Append(t.Context(), txn, rows))
	must(txn.Commit(t.Context()))(t)
	return table
}

func appendRows(t *testing.T, table *deltalog.Table, rows []order) {
	t.Helper()
	txn := must(table.Begin(t.Context(), nil))(t)
	check(t, deltalog.Append(t.Context(), txn, rows))
	must(txn.Commit(t.Context()))(t)
}

func deleteRows(t *testing.T, table *deltalog.Table, where string) {
	t.Helper()
	txn := must(table.Begin(t.Context(), nil))(t)
	must(txn.Delete(t.Context(), where))(t)
	must(txn.Commit(t.Context()))(t)
}

// wantTable checks a table's latest version and its rows.
func wantTable[T any](t *testing.T, uri string, version int64, want []T) {
	t.Helper()
	snap := must(openTable(t, uri).Snapshot(t.Context(), deltalog.Latest(), nil))(t)
	if snap.Version() != version {
		t.Fatalf("the table is at version %d, want %d", snap.Version(), version)
	}
	var got []T
	for row, err := range deltalog.Rows[T](t.Context(), must(snap.Scan(t.Context(), nil))(t)) {
		check(t, err)
		got = append(got, row)
	}
	sameRows(t, got, want)
}

func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one of kind %v that says %q", err, kind, words)
	}
}
