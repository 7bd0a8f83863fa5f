package maintain

import (
	"context"
	"errors"
	"iter"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/bridge"
	"github.com/deltactl/deltactl/internal/commit"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/journal"
	"github.com/deltactl/deltactl/internal/option"
	"github.com/deltactl/deltactl/internal/replay"
)

// RestoreOptions configures [Restore].
type RestoreOptions struct {
	// User and UserMetadata are as in [deltalog.TxnOptions].
	User, UserMetadata string

	_ struct{}
}

// RestorePlan is the commit that a restore will make.
type RestorePlan struct {
	Change
	// SourceVersion is the version to bring back.
	SourceVersion int64
	// CurrentVersion is the latest, or -1 if there is none: the table has been dropped.
	CurrentVersion int64
	// Before and After hold the schema, partitioning and properties. Before is nil
	// if the table has been dropped.
	Before, After *actions.Metadata
	// Unchanged is set if the table already is what it would become.
	Unchanged bool

	loc    location
	source *replay.State
	txn    *commit.Txn
}

// RestoreResult describes a restore.
type RestoreResult struct {
	Change
	// Version is the new version, or the latest if Committed is false.
	Version int64
	// SourceVersion is the version that was brought back.
	SourceVersion int64
	// Committed is false if there was nothing to change.
	Committed bool

	_ struct{}
}

// Restore makes the table what it was, by one new commit: its rows, schema,
// properties and clustering columns. The protocol, high-water marks, application
// versions and in-commit-timestamp properties stay. With [deltalog.Named] it also
// brings back a dropped table, under a new id.
//
// If a file is gone the error is [deltalog.ErrUnavailable]. If another writer
// changes the table meanwhile, it is [deltalog.ErrConflict].
func Restore(ctx context.Context, table *deltalog.Table, at deltalog.At, opts *RestoreOptions) (*RestoreResult, error) {
	plan, err := planRestore(ctx, table, at, option.OrZero(opts))
	if err != nil {
		return nil, err
	}
	return plan.Execute(ctx)
}

// PlanRestore works out what [Restore] would do, checks that the files exist,
// and changes nothing.
func PlanRestore(ctx context.Context, table *deltalog.Table, at deltalog.At, opts *RestoreOptions) (*RestorePlan, error) {
	plan, err := planRestore(ctx, table, at, option.OrZero(opts))
	if err == nil {
		err = plan.loc.checkExist(ctx, plan.source, journal.Needs(ctx, plan.source))
	}
	if err != nil {
		return nil, err
	}
	return plan, nil
}

func planRestore(ctx context.Context, table *deltalog.Table, at deltalog.At, o RestoreOptions) (*RestorePlan, error) {
	snap, err := table.Snapshot(ctx, at, nil)
	if err != nil {
		return nil, err
	}
	p := &RestorePlan{Change: noChange, loc: locate(table), source: bridge.State(snap), SourceVersion: snap.Version(), CurrentVersion: -1}
	current, err := p.loc.latestIfAny(ctx)
	if err != nil {
		return nil, err
	}
	own := current != nil && current.Def.Metadata.ID == p.source.Def.Metadata.ID
	if p.txn, err = p.loc.beginAs(ctx, current, p.source, own, p.loc.commitOptions(o.User, o.UserMetadata)); err != nil {
		return nil, err
	}
	if p.After = p.txn.Def().Metadata.Clone(); current != nil {
		p.CurrentVersion, p.Before = current.Version, current.Def.Metadata.Clone()
	}
	if err := p.stageFiles(ctx, current, own); err != nil {
		return nil, err
	}
	p.Unchanged = p.txn.Empty()
	p.txn.Operation, p.txn.Parameters["version"], p.txn.RowIDsLost = "RESTORE", itoa(p.SourceVersion), !own
	return p, nil
}

// stageFiles holds only the keys of the files that both versions have.
func (p *RestorePlan) stageFiles(ctx context.Context, current *replay.State, own bool) error {
	wanted := map[actions.FileKey]bool{} // false once the table is known to have it
	for add, err := range p.source.Files(ctx, replay.FileOptions{Brief: true}) {
		if err != nil {
			return err
		}
		wanted[add.Key()] = true
	}
	var staged []actions.Action
	if current != nil {
		for add, err := range current.Files(ctx, replay.FileOptions{Stats: true}) {
			if err != nil {
				return err
			}
			if p.countBefore(add); wanted[add.Key()] {
				wanted[add.Key()] = false
				continue
			}
			if err := commit.CheckRemovable(current.Def); err != nil {
				return err
			}
			staged = append(staged, add.Remove(p.txn.Now().UnixMilli(), true))
			p.RemovedFiles, p.RemovedBytes = p.RemovedFiles+1, p.RemovedBytes+add.Size
		}
	}
	var size int64
	for add, err := range p.source.Files(ctx, replay.FileOptions{Stats: true}) {
		if err != nil {
			return err
		}
		size += add.Size
		if p.countAfter(add); !wanted[add.Key()] {
			continue
		}
		if add.DataChange = true; !own {
			adopt(add)
		}
		staged = append(staged, add)
		p.AddedFiles, p.AddedBytes = p.AddedFiles+1, p.AddedBytes+add.Size
	}
	p.txn.Metrics = map[string]string{
		"numRestoredFiles": itoa(p.AddedFiles), "restoredFilesSize": itoa(p.AddedBytes),
		"numRemovedFiles": itoa(p.RemovedFiles), "removedFilesSize": itoa(p.RemovedBytes),
		"numOfFilesAfterRestore": itoa(int64(len(wanted))), "tableSizeAfterRestore": itoa(size),
	}
	return p.txn.Stage(staged...)
}

func (l location) checkExist(ctx context.Context, of *replay.State, files iter.Seq2[journal.Needed, error]) error {
	err := journal.CheckExist(ctx, of.Store, files, func(done int64) { l.Progress("checking files", done, 0) })
	if missing, ok := errors.AsType[*journal.MissingError](err); ok {
		return missing.NotWhole(of.Version)
	}
	return err
}

// Execute makes the commit. It can be called once.
func (p *RestorePlan) Execute(ctx context.Context) (*RestoreResult, error) {
	result := &RestoreResult{Change: p.Change, Version: p.CurrentVersion, SourceVersion: p.SourceVersion}
	if p.Unchanged {
		return result, nil
	}
	held := &pins{location: p.loc}
	err := p.pinFiles(ctx, held)
	if err == nil {
		result.Version, err = p.loc.commit(ctx, p.txn, held)
	}
	if !errors.Is(err, errs.ErrCommitUnknown) {
		held.release(ctx, err == nil)
	}
	if err != nil {
		return nil, err
	}
	result.Committed = true
	return result, nil
}

func (p *RestorePlan) pinFiles(ctx context.Context, held *pins) error {
	needs := journal.Needs(ctx, p.source)
	pin, err := held.take(ctx, p.loc.store, p.source, "restore", journal.Under(p.loc.store, needs))
	if err != nil {
		return err
	}
	if err := pin.journal.CheckBacked(p.source.Def.Metadata.ID, needs); err != nil {
		return err
	}
	return p.loc.checkExist(ctx, p.source, func(yield func(journal.Needed, error) bool) {
		for file, err := range needs {
			if (err != nil || file.Store != p.loc.store) && !yield(file, err) {
				return
			}
		}
	})
}

func (l location) commit(ctx context.Context, txn *commit.Txn, held *pins) (int64, error) {
	if err := held.confirm(ctx); err != nil {
		return 0, err
	}
	result, err := txn.Commit(ctx)
	if result.State != nil {
		l.Remember(result.State)
	}
	return result.Version, err
}
