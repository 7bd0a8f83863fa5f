package deltalog_test

import (
	"slices"
	"testing"
	"time"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

// ledger is a table of numbered rows in memory, on a clock that the test sets.
type ledger struct {
	*deltalog.Table
	t     testing.TB
	store *logstore.Store
	now   time.Time
}

type ledgerRow struct {
	ID int64
	At time.Time
}

func newLedger(t testing.TB, properties map[string]string) *ledger {
	t.Helper()
	l := &ledger{t: t, store: storetest.NewMemory(t, nil).Store, now: time.Now()}
	l.Table = l.on(l.store)
	schema, err := deltalog.SchemaOf[ledgerRow]()
	l.check(err)
	_, err = l.Create(t.Context(), schema, &deltalog.CreateOptions{Properties: properties})
	l.check(err)
	return l
}

// on returns another handle, through a wrapped store.
func (l *ledger) on(store *logstore.Store) *deltalog.Table {
	return deltalog.OpenStore(store, &deltalog.Options{Clock: func() time.Time { return l.now }})
}

func (l *ledger) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// change commits one version: a delete, if where is not empty, and new rows,
// each as many hours after the epoch as its id.
func (l *ledger) change(where string, ids ...int64) {
	l.t.Helper()
	ctx := l.t.Context()
	txn, err := l.Begin(ctx, nil)
	l.check(err)
	if where != "" {
		_, err = txn.Delete(ctx, where)
		l.check(err)
	}
	rows := make([]ledgerRow, len(ids))
	for i, id := range ids {
		rows[i] = ledgerRow{id, time.Unix(id*3600, 0)}
	}
	l.check(deltalog.Append(ctx, txn, rows))
	_, err = txn.Commit(ctx)
	l.check(err)
}

func (l *ledger) scan(at deltalog.At, opts *deltalog.ScanOptions) *deltalog.Scan {
	l.t.Helper()
	snap, err := l.Snapshot(l.t.Context(), at, nil)
	l.check(err)
	scan, err := snap.Scan(l.t.Context(), opts)
	l.check(err)
	return scan
}

func (l *ledger) ids(scan *deltalog.Scan) (ids []int64, err error) {
	for row, err := range deltalog.Rows[struct{ ID int64 }](l.t.Context(), scan) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, row.ID)
	}
	slices.Sort(ids)
	return ids, nil
}

func (l *ledger) want(at deltalog.At, want ...int64) {
	l.t.Helper()
	if got, err := l.ids(l.scan(at, nil)); err != nil || !slices.Equal(got, want) {
		l.t.Errorf("%v has %v, %v; want %v", at, got, err, want)
	}
}

// objects returns what the store holds under a prefix, at any depth or not.
func (l *ledger) objects(prefix string, recursive bool) (keys []string, bytes int64) {
	l.t.Helper()
	for object, err := range l.store.List(l.t.Context(), &logstore.ListOptions{Prefix: prefix, Recursive: recursive}) {
		l.check(err)
		keys, bytes = append(keys, object.Key), bytes+object.Size
	}
	return keys, bytes
}

func (l *ledger) erase(prefix string) {
	l.t.Helper()
	keys, _ := l.objects(prefix, false)
	_, err := l.store.Delete(l.t.Context(), keys)
	l.check(err)
}
