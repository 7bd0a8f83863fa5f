package stream_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/deltalog/stream"
	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

// into copies until it has caught up, and gives all the ids that the target then has.
func (f fixture) into(target *logstore.Store, opts stream.Options) (o outcome) {
	opts.Once, opts.Seek, opts.OnSkip = true, stream.Earliest(), func(skip stream.Skip) { o.skips = append(o.skips, skip) }
	to := fixture{deltalog.OpenStore(target, nil), f.t}
	_, o.err = stream.Into(f.t.Context(), f.Table, to.Table, "job", &opts)
	if _, err := to.Snapshot(f.t.Context(), deltalog.Latest(), nil); err == nil {
		o.ids = to.ids()
	}
	return o
}

func TestIntoSurvivesAFaultAtEachRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := create(t, memory(t))
		f.add(1, 2)
		f.add(3)
		for _, inject := range []func(*storetest.Faults, int){(*storetest.Faults).FailFrom, (*storetest.Faults).LoseReply} {
			for n, hit := 1, true; hit; n++ {
				target := memory(t)
				faults := storetest.NewFaults(target)
				inject(faults, n)
				ctx, crash := context.WithCancel(t.Context())
				faults.After(func(call storetest.Call) error {
					if call.N > n+200 {
						crash()
					}
					return nil
				})
				_, _ = stream.Into(ctx, f.Table, deltalog.OpenStore(faults.Store, nil), "job", &stream.Options{Seek: stream.Earliest(), Once: true, MaxFiles: 1})
				crash()
				hit = faults.Count() >= n
				f.into(target, stream.Options{}).want(t, nil, 1, 2, 3)
			}
		}
	})
}

func TestCopiesUnderOneIDDoubleNoRow(t *testing.T) {
	f, target := create(t, memory(t)), memory(t)
	for id := range int64(30) {
		f.add(id)
	}
	var copies sync.WaitGroup
	for n := range int64(3) {
		copies.Go(func() {
			if _, err := stream.Into(t.Context(), f.Table, deltalog.OpenStore(target, nil), "job", &stream.Options{Seek: stream.Earliest(), Once: true, MaxFiles: n + 1}); err != nil {
				t.Error(err)
			}
		})
	}
	copies.Wait()
	f.into(target, stream.Options{}).want(t, nil, span(0, 30)...)
}

func TestACopyThatIsOvertakenDropsItsRows(t *testing.T) {
	for _, overtakenAt := range []storetest.Op{storetest.OpPut, storetest.OpPutIfAbsent} {
		f, target := create(t, memory(t)), create(t, memory(t)).Store()
		f.add(1)
		faults, overtaken := storetest.NewFaults(target), false
		faults.Before(func(call storetest.Call) error {
			if call.Op == overtakenAt && !overtaken {
				overtaken = true
				f.add(2)
				f.into(target, stream.Options{}).want(t, nil, 1, 2)
			}
			return nil
		})
		f.into(faults.Store, stream.Options{}).want(t, nil, 1, 2)
	}
}

func TestARowThatTheTargetRefuses(t *testing.T) {
	f, others := oneBadRow(t)
	target := create(t, memory(t), "delta.constraints.numeric=note <> 'one'").Store()
	f.into(target, stream.Options{BatchRows: 1000}).want(t, deltalog.ErrInvalidData, others[:6789]...).says(t, "row 6789", "numeric")
	f.into(target, stream.Options{Recovery: stream.BestEffort}).want(t, nil, others...).skipped(t, "v1:6789+1 ")
}

func TestATargetThatRefusesTheColumnsIsNotSkippedOver(t *testing.T) {
	f := create(t, memory(t))
	f.add(1, 2)
	for _, ddl := range []string{"id LONG, needed STRING NOT NULL", "id LONG, note ARRAY<INT>"} {
		target := deltalog.OpenStore(memory(t), nil)
		must(target.Create(t.Context(), must(actions.ParseDDL(ddl)), nil))
		o := f.into(target.Store(), stream.Options{Recovery: stream.BestEffort})
		if o.skipped(t, ""); o.err == nil || len(o.ids) > 0 {
			t.Errorf("into %s: %v, %v", ddl, o.ids, o.err)
		}
	}
}

func TestIntoAddsNewColumns(t *testing.T) {
	f, target := create(t, memory(t)), memory(t)
	f.add(1)
	f.into(target, stream.Options{}).want(t, nil, 1)
	f.change(func(ctx context.Context, txn *deltalog.Txn) error {
		return txn.AddColumns(ctx, actions.Field{Name: "more", Type: actions.Long, Nullable: true})
	})
	f.add(2)
	f.into(target, stream.Options{}).want(t, nil, 1, 2)
	to := fixture{deltalog.OpenStore(target, nil), t}
	before := to.latest()
	if names := before.Schema().Names(); !slices.Contains(names, "more") {
		t.Errorf("the target has the columns %v", names)
	}
	if f.into(target, stream.Options{}); to.latest().Version() != before.Version() {
		t.Error("a stream with nothing new made a commit")
	}
}

func TestTargetsThatAreRefused(t *testing.T) {
	f := create(t, memory(t))
	f.add(1)
	f.into(f.Store(), stream.Options{}).want(t, deltalog.ErrInvalidArgument, 1)
	f.into(create(t, memory(t), "delta.setTransactionRetentionDuration=interval 1 days").Store(), stream.Options{}).want(t, deltalog.ErrUnsupported)

	taken := create(t, memory(t))
	taken.change(func(_ context.Context, txn *deltalog.Txn) error { txn.SetAppVersion("job", 7); return nil })
	f.into(taken.Store(), stream.Options{}).want(t, deltalog.ErrConflict).says(t, "id of its own")

	fed := memory(t)
	create(t, memory(t)).into(fed, stream.Options{}).want(t, nil)
	f.into(fed, stream.Options{}).want(t, deltalog.ErrUnavailable).says(t, "another table")
	txn := must(deltalog.OpenStore(fed, nil).Begin(t.Context(), nil))
	if err := stream.SaveOffset(t.Context(), txn, "job", nil, stream.Offset{}); !errors.Is(err, stream.ErrOffsetMoved) {
		t.Errorf("saving over an offset that was not read: %v", err)
	}
}
