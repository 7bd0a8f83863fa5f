package deltalog

import (
	"context"
	"errors"

	"github.com/deltactl/deltactl/internal/journal"
	"github.com/deltactl/deltactl/logstore"
)

// Usage is the storage that named snapshots keep beyond the latest version. It
// counts data files and deletion vector files under the table's root.
type Usage struct {
	// RetainedBytes is what any snapshot keeps, counting each file once.
	RetainedBytes int64
	Snapshots     []SnapshotUsage

	_ struct{}
}

// SnapshotUsage is one snapshot's share of a [Usage].
type SnapshotUsage struct {
	Name string
	// RetainedBytes is the size of its files that the latest version lacks.
	RetainedBytes int64
	// ExclusiveBytes is the part of that which no other snapshot or pin keeps,
	// and which a vacuum can therefore delete after it is dropped.
	ExclusiveBytes int64

	_ struct{}
}

// Usage reads every snapshot's list of files, and adds up what they keep.
func (n *NamedSnapshots) Usage(ctx context.Context) (*Usage, error) {
	t := n.table
	j, err := journal.Read(ctx, t.store)
	if err != nil {
		return nil, err
	}
	var current journal.KeySet
	switch latest, err := t.latestState(ctx); {
	case err == nil:
		for file, err := range journal.Under(t.store, journal.Needs(ctx, latest)) {
			if err != nil {
				return nil, err
			}
			current.Add(file.Key)
		}
	case !errors.Is(err, ErrNotFound) || j.Entries == 0: // snapshots outlive a dropped table
		return nil, err
	}
retry:
	for {
		tally := usageTally{store: t.store, current: &current, files: map[string]*keptFile{}}
		records := j.Live(t.opts.Clock())
		for i, r := range records {
			t.opts.Progress(Progress{Stage: "reading snapshots", Done: int64(i), Total: int64(len(records))})
			if ended, err := j.JustEnded(ctx, r, tally.add(ctx, r)); ended {
				continue retry
			} else if err != nil {
				return nil, err
			}
		}
		return tally.usage(), nil
	}
}

type usageTally struct {
	store     *logstore.Store
	current   *journal.KeySet
	files     map[string]*keptFile
	snapshots []*SnapshotUsage
}

type keptFile struct {
	size    int64
	holders int
	// last is the newest holder seen. named is set if any holder is a snapshot.
	last  *SnapshotUsage
	named bool
}

func (u *usageTally) add(ctx context.Context, r journal.Record) error {
	holder := &SnapshotUsage{Name: r.Name}
	if r.Name != "" {
		u.snapshots = append(u.snapshots, holder)
	}
	for file, err := range journal.Under(u.store, r.Needs(ctx, u.store)) {
		if err != nil {
			return err
		}
		kept := u.files[file.Key]
		if u.current.Has(file.Key) || kept != nil && kept.last == holder {
			continue
		}
		if kept == nil {
			kept = &keptFile{size: file.Size}
			u.files[file.Key] = kept
			if file.Size == 0 { // the log has no size for a deletion vector's file
				object, err := u.store.Stat(ctx, file.Key)
				if err != nil && !errors.Is(err, logstore.ErrNotExist) {
					return err
				}
				kept.size = object.Size
			}
		}
		kept.holders++
		kept.last, kept.named = holder, kept.named || r.Name != ""
		holder.RetainedBytes += kept.size
	}
	return nil
}

func (u *usageTally) usage() *Usage {
	usage := &Usage{}
	for _, kept := range u.files {
		if kept.named {
			usage.RetainedBytes += kept.size
		}
		if kept.holders == 1 {
			kept.last.ExclusiveBytes += kept.size
		}
	}
	for _, s := range u.snapshots {
		usage.Snapshots = append(usage.Snapshots, *s)
	}
	return usage
}
