package integration

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/testenv"
)

func TestAHundredProcessesCreateSnapshotsAtOnce(t *testing.T) {
	for _, store := range []string{"disk", "S3"} {
		t.Run(store, func(t *testing.T) {
			tb := tableAt(t, stores[store](t))
			tb.write(`{"id":0}`)
			tb.write(`{"id":1}`, "--mode", "overwrite")
			want := make([]testenv.Row, 100)
			together(t, len(want), func(i int) error {
				want[i] = testenv.Row{"name": fmt.Sprint("s", i), "version": i % 2}
				_, err := tb.try("", "snapshot", "create", "{t}", fmt.Sprint("s", i), "--version", fmt.Sprint(i%2))
				return err
			})
			wantRows(t, "snapshots", pick(tb.rows("snapshot", "list", "{t}"), "name", "version"), want)
			for i := 0; i < len(want); i += 11 {
				wantRows(t, "a snapshot's rows", tb.rows("read", "{t}", "--snapshot", fmt.Sprint("s", i)), []testenv.Row{{"id": i % 2}})
			}
		})
	}
}

// createSnapshots adds the snapshots numbered from first up to end.
func createSnapshots(t testing.TB, server *testenv.Server, first, end int) {
	t.Helper()
	table := deltalog.OpenStore(server.Open(t), nil)
	if first == 0 {
		schema, err := deltalog.SchemaOf[struct{ ID int64 }]()
		if err == nil {
			_, err = table.Create(t.Context(), schema, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for i := first; i < end; i++ {
		if _, err := table.NamedSnapshots().Create(t.Context(), fmt.Sprint("s", i), deltalog.Latest(), nil); err != nil {
			t.Fatal(err)
		}
	}
}

// counting returns the same folder behind a proxy that counts its requests.
func counting(t testing.TB, server *testenv.Server, requests *atomic.Int64) *testenv.Server {
	return server.Through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	})
}

func listSnapshots(t testing.TB, server *testenv.Server, want int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), "snapshot", "list", server.URL, "-o", "jsonl")
	cmd.Env = append(server.Env(), "TZ=UTC")
	out, err := cmd.Output()
	if got := strings.Count(string(out), "\n"); err != nil || got != want {
		t.Fatalf("listed %d snapshots, want %d: %v", got, want, err)
	}
}

func TestListingSnapshotsTakesNoMoreRequestsAsTheyGrow(t *testing.T) {
	var requests atomic.Int64
	server := testenv.S3(t)
	proxy := counting(t, server, &requests)
	cost := func(first, end int) int64 {
		createSnapshots(t, server, first, end)
		requests.Store(0)
		listSnapshots(t, proxy, end)
		return requests.Load()
	}
	if few, many := cost(0, 45), cost(45, 145); many > few+4 {
		t.Errorf("listing 45 snapshots took %d requests, and 145 took %d", few, many)
	}
}

func BenchmarkListAThousandSnapshots(b *testing.B) {
	const snapshots = 1000
	for _, store := range []string{"disk", "S3"} {
		b.Run(store, func(b *testing.B) {
			var requests atomic.Int64
			server := stores[store](b)
			createSnapshots(b, server, 0, snapshots)
			if store == "S3" {
				server = counting(b, server, &requests)
			}
			listSnapshots(b, server, snapshots) // builds the command
			requests.Store(0)
			for b.Loop() {
				listSnapshots(b, server, snapshots)
			}
			if store == "S3" {
				b.ReportMetric(float64(requests.Load())/float64(b.N), "requests/op")
			}
		})
	}
}
