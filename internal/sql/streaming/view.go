package streaming

import (
	"context"
	"errors"
	"slices"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/deltalog/stream"
	"github.com/deltactl/deltactl/internal/bridge"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// The application ids under which a view commits its offset and names its state.
const (
	offsetID     = "deltactl.materializedView"
	generationID = "deltactl.materializedViewState/generation"
	checksumID   = "deltactl.materializedViewState/checksum"
)

// maxConflicts is how often in a row a refresh starts over because another
// writer changed the view.
const maxConflicts = 10

// Refreshed says what a refresh committed.
type Refreshed struct {
	Commits int64
	// Version is the view's.
	Version int64
	// Offset is where the next refresh starts.
	Offset stream.Offset
}

// Start checks that the job can be a new view, and returns the Start of its definition.
func (j *Job) Start(ctx context.Context) (*stream.Offset, error) {
	if j.shape.limit >= 0 {
		return nil, errs.WithHint(refuse(syntax.NoPos, "a materialized view never ends, so it takes no LIMIT"), "put LIMIT on the query that reads the view")
	}
	s, err := stream.Open(ctx, j.Source, &j.newRun(nil).opts)
	if err != nil {
		return nil, inSQL(err, recreateHint)
	}
	if start := s.Offset(); !start.Backfill || !start.Since.IsZero() {
		return &start, nil
	}
	return nil, nil
}

// Refresh brings the view of which view is a snapshot up to date, and keeps it
// so until the stream ends. Each commit holds rows with the offset after them.
// The result counts what was committed even if there is an error.
func (j *Job) Refresh(ctx context.Context, view *deltalog.Snapshot, d *Definition) (Refreshed, error) {
	if !slices.Equal(columnTypes(view.Schema()), columnTypes(j.Schema)) {
		return Refreshed{}, errs.WithHint(errs.New(stream.ErrSchemaChanged, "the query now gives %v, and the view holds %v", j.Schema, view.Schema()), recreateHint)
	}
	k := &keeper{Job: j, table: view.Table(), id: view.Metadata().ID}
	for conflicts := 0; ; conflicts++ {
		before := k.done.Commits
		err := k.refresh(ctx, d)
		if k.done.Commits > before {
			conflicts = 0
		}
		if !k.overtaken || conflicts == maxConflicts {
			return k.done, inSQL(unhide(err), recreateHint)
		}
	}
}

// A keeper is the sink of a materialized view.
type keeper struct {
	*Job
	table *deltalog.Table
	id    string
	run   *run
	done  Refreshed

	// saved and state are what the view's last commit holds.
	saved *stream.Offset
	state savedName
	// afresh is set while the view's rows, if it has any, are to be replaced.
	afresh bool
	// written is the state of which the view's rows are the results.
	written   rows
	txn       *deltalog.Txn
	overtaken bool
}

func (k *keeper) refresh(ctx context.Context, d *Definition) error {
	k.run, k.overtaken = k.newRun(k), false
	defer func() {
		if k.written.replace(nil); k.txn != nil {
			_ = k.txn.Abort(ctx) // vacuum finds what is left
			k.txn = nil
		}
	}()
	if err := k.resume(ctx); err != nil {
		return err
	}
	if k.run.opts.Resume = k.saved; k.afresh {
		k.run.opts.Resume = d.Start
	}
	return k.run.follow(ctx)
}

func (k *keeper) latest(ctx context.Context) (*deltalog.Snapshot, error) {
	view, err := k.table.Snapshot(ctx, deltalog.Latest(), nil)
	if err == nil && view.Metadata().ID != k.id {
		return nil, errs.New(errs.ErrConflict, "the view was dropped, and another table has taken its place")
	}
	return view, err
}

// resume reads the view's offset and the state that goes with it.
func (k *keeper) resume(ctx context.Context) error {
	view, err := k.latest(ctx)
	if err != nil {
		return err
	}
	if k.saved, err = stream.LoadOffset(ctx, view, offsetID); err != nil {
		return err
	}
	if k.done.Version, k.afresh = view.Version(), k.saved == nil; k.afresh {
		return nil
	}
	if k.done.Offset = *k.saved; k.groups == nil {
		return nil
	}
	apps, err := bridge.State(view).Transactions(ctx)
	if err != nil {
		return err
	}
	if apps[generationID] != nil && apps[checksumID] != nil {
		k.state = savedName{apps[generationID].Version, apps[checksumID].Version}
	}
	w, err := k.groups.load(ctx, k.table.Store(), k.state)
	if errors.Is(err, errUnusable) {
		// Another refresh deletes the state when it has committed a newer one.
		if now, err := k.latest(ctx); err == nil && now.Version() > view.Version() {
			return k.resume(ctx)
		}
		k.Warnf("The view's saved state %v, so the view is computed again from its source.", err)
		k.afresh = true
		return nil
	}
	k.run.watermark, k.written = w, k.groups.state.retained()
	return err
}

func (k *keeper) begin(ctx context.Context) error {
	if k.txn != nil {
		return nil
	}
	view, err := k.latest(ctx)
	if err == nil {
		k.txn, err = view.Begin(ctx, &deltalog.TxnOptions{Location: k.Settings.Stream.Location})
	}
	if err == nil && (k.afresh || k.replacesRows()) {
		err = k.txn.Overwrite(ctx)
	}
	return err
}

// replacesRows reports whether the view holds groups, and some may have changed.
func (k *keeper) replacesRows() bool {
	return k.groups != nil && !k.HasWindows() && !slices.Equal(k.groups.state, k.written)
}

func (k *keeper) write(ctx context.Context, result rows) error {
	for _, batch := range result {
		if err := k.begin(ctx); err != nil {
			return err
		}
		if err := k.txn.AppendBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (*keeper) update(context.Context) error { return nil }

func (k *keeper) checkpoint(ctx context.Context, offset stream.Offset) error {
	if !k.afresh && k.txn == nil && offset == *k.saved {
		return nil
	}
	err := k.commit(ctx, offset)
	k.overtaken = k.txn != nil && errors.Is(err, errs.ErrConflict)
	return err
}

func (k *keeper) commit(ctx context.Context, offset stream.Offset) (err error) {
	if err := k.begin(ctx); err != nil {
		return err
	}
	if err := stream.SaveOffset(ctx, k.txn, offsetID, k.saved, offset); err != nil {
		return err
	}
	state := k.state
	if k.groups != nil {
		if state, err = k.stageGroups(ctx); err != nil {
			return err
		}
	}
	bridge.Txn(k.txn).SetOperation("REFRESH MATERIALIZED VIEW", map[string]string{"nextInSource": offset.String()})
	result, err := k.txn.Commit(ctx)
	if err != nil {
		return err
	}
	k.txn, k.saved, k.state, k.afresh = nil, &offset, state, false
	k.done = Refreshed{Commits: k.done.Commits + 1, Version: result.Version, Offset: offset}
	if k.groups != nil {
		k.written.replace(k.groups.state.retained())
		_ = sweep(ctx, k.table.Store(), state) // the next commit tries again
	}
	return nil
}

// stageGroups adds the groups' results to the transaction, and saves their state.
func (k *keeper) stageGroups(ctx context.Context) (savedName, error) {
	if k.replacesRows() {
		all, err := k.groups.all(ctx)
		if err != nil {
			return savedName{}, err
		}
		defer all.release()
		if err := k.write(ctx, all); err != nil {
			return savedName{}, err
		}
	}
	state, err := k.groups.save(ctx, k.table.Store(), k.state.generation+1, k.run.watermark)
	k.txn.SetAppVersion(generationID, state.generation)
	k.txn.SetAppVersion(checksumID, state.checksum)
	return state, err
}

func columnTypes(schema *actions.StructType) (columns []string) {
	for _, f := range schema.Fields {
		columns = append(columns, f.Name+" "+f.Type.String())
	}
	return columns
}
