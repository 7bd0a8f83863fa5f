package deltaio

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/testenv"
)

// iterate returns a list in the form in which Beam gives a DoFn many values.
func iterate[T any](list []T) func(*T) bool {
	return func(into *T) bool {
		if len(list) == 0 {
			return false
		}
		*into, list = list[0], list[1:]
		return true
	}
}

// stageOne plans a write, and stages its rows as one shard.
func stageOne(t *testing.T, uri string, rows []order, opts WriteOptions) (*writePlan, []stagedShard) {
	t.Helper()
	plan := must(planWrite(t.Context(), uri, reflect.TypeFor[order](), opts))(t)
	defer func() { check(t, plan.Stage.Teardown()) }()
	plan.Shard.Setup()
	var encoded [][]byte
	for _, row := range rows {
		_, value, err := plan.Shard.ProcessElement(row)
		check(t, err)
		encoded = append(encoded, value)
	}
	return plan, []stagedShard{must(plan.Stage.ProcessElement(t.Context(), 0, iterate(encoded)))(t)}
}

func commitError(t *testing.T, plan *writePlan, shards []stagedShard) error {
	_, err := plan.Commit.ProcessElement(t.Context(), nil, iterate(shards))
	return err
}

func TestRacingAndLateCommitStepsCommitOnce(t *testing.T) {
	for name, c := range map[string]struct{ exists, overwrite bool }{
		"create": {}, "create by overwrite": {overwrite: true}, "append": {exists: true}, "overwrite": {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			uri, version, want := onS3(t).URL, int64(1), orders(10, 30)
			if c.exists {
				create(t, uri, orders(0, 10), nil)
				if version++; !c.overwrite {
					want = orders(0, 30)
				}
			}
			plan, shards := stageOne(t, uri, orders(10, 20), WriteOptions{Overwrite: c.overwrite})
			var (
				group   sync.WaitGroup
				commits atomic.Int32
			)
			for range 4 {
				group.Go(func() {
					result, err := plan.Commit.ProcessElement(t.Context(), nil, iterate(shards))
					if err != nil {
						t.Error(err)
					} else if result.Committed {
						commits.Add(1)
					}
				})
			}
			if group.Wait(); commits.Load() != 1 {
				t.Errorf("%d attempts committed", commits.Load())
			}
			appendRows(t, openTable(t, uri), orders(20, 30))
			check(t, commitError(t, plan, shards))
			wantTable(t, uri, version, want)
		})
	}
}

func TestCommitStepThatNeverHeardOfItsSuccessIsSafeToRetry(t *testing.T) {
	server := onS3(t)
	create(t, server.URL, orders(0, 10), nil)
	plan, shards := stageOne(t, server.URL, orders(10, 20), WriteOptions{})
	var landed atomic.Bool
	cut := server.Through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case landed.Load():
			http.Error(w, "unavailable", http.StatusServiceUnavailable)
		case r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "01.json"):
			landed.Store(true)
			testenv.LoseReply(r, next)
		default:
			next.ServeHTTP(w, r)
		}
	})
	cut.Options.MaxAttempts, cut.Options.RetryDelay = 2, time.Millisecond
	usual := open
	RegisterOpener(func(ctx context.Context, uri string) (*deltalog.Table, error) {
		return deltalog.Open(ctx, uri, &deltalog.Options{Store: cut.Options})
	})
	err := commitError(t, plan, shards)
	RegisterOpener(usual)
	wantError(t, err, deltalog.ErrCommitUnknown, "")
	check(t, commitError(t, plan, shards))
	wantTable(t, server.URL, 1, orders(0, 20))
}

func TestCommitMeetsOtherWriters(t *testing.T) {
	t.Run("an append follows an append", func(t *testing.T) {
		uri := t.TempDir()
		table := create(t, uri, orders(0, 10), nil)
		plan, shards := stageOne(t, uri, orders(20, 30), WriteOptions{})
		appendRows(t, table, orders(10, 20))
		check(t, commitError(t, plan, shards))
		wantTable(t, uri, 2, orders(0, 30))
	})
	t.Run("an overwrite does not drop rows added since its base", func(t *testing.T) {
		uri := t.TempDir()
		appendRows(t, create(t, uri, orders(0, 10), nil), orders(10, 20))
		plan, shards := stageOne(t, uri, orders(20, 30), WriteOptions{Overwrite: true, Base: deltalog.Version(0)})
		wantError(t, commitError(t, plan, shards), deltalog.ErrConflict, "")
		wantTable(t, uri, 1, orders(0, 20))
	})
	t.Run("an overwrite does not empty a table that appeared", func(t *testing.T) {
		uri := t.TempDir()
		plan, shards := stageOne(t, uri, orders(20, 30), WriteOptions{Overwrite: true})
		create(t, uri, orders(0, 10), nil)
		wantError(t, commitError(t, plan, shards), deltalog.ErrConflict, "created")
		wantTable(t, uri, 0, orders(0, 10))
	})
	t.Run("an overwrite does not empty a table that took the place", func(t *testing.T) {
		uri := t.TempDir()
		create(t, uri, orders(0, 10), nil)
		plan, _ := stageOne(t, uri, nil, WriteOptions{Overwrite: true})
		check(t, os.RemoveAll(uri))
		create(t, uri, orders(10, 20), nil)
		wantError(t, commitError(t, plan, nil), deltalog.ErrConflict, "another table")
		wantTable(t, uri, 0, orders(10, 20))
	})
	t.Run("rows do not slip past a new constraint", func(t *testing.T) {
		uri := t.TempDir()
		table := create(t, uri, orders(0, 10), nil)
		plan, shards := stageOne(t, uri, orders(10, 20), WriteOptions{})
		txn := must(table.Begin(t.Context(), nil))(t)
		check(t, txn.SetProperties(t.Context(), map[string]string{"delta.constraints.lucky": "id != 13"}))
		must(txn.Commit(t.Context()))(t)
		wantError(t, commitError(t, plan, shards), deltalog.ErrConflict, "constraint")
		wantTable(t, uri, 1, orders(0, 10))
	})
}

func TestAttemptsThatDisagreeAreNotCommitted(t *testing.T) {
	uri := t.TempDir()
	create(t, uri, orders(0, 10), nil)
	plan, whole := stageOne(t, uri, orders(10, 20), WriteOptions{})
	_, part := stageOne(t, uri, orders(10, 15), WriteOptions{})
	wantError(t, commitError(t, plan, append(whole, part...)), deltalog.ErrInvalidData, "10 and 5 rows")
	wantTable(t, uri, 0, orders(0, 10))
}

func TestARowAlwaysGoesToTheSameShard(t *testing.T) {
	row := everything{Counts: map[string]*int64{"a": nil, "b": nil, "c": nil, "d": nil}}
	fn := &shardFn{Shards: 1000}
	fn.Row.T = reflect.TypeOf(row)
	fn.Setup()
	shard, encoded, err := fn.ProcessElement(row)
	check(t, err)
	for range 20 {
		again, value, err := fn.ProcessElement(row)
		if check(t, err); again != shard || !bytes.Equal(value, encoded) {
			t.Fatalf("the row went to shard %d, and then to %d", shard, again)
		}
	}
}
