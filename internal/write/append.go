package write

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/internal/columnar"
	"github.com/deltactl/deltactl/internal/datafile"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/replay"
	"github.com/deltactl/deltactl/internal/tabledef"
	"github.com/deltactl/deltactl/logstore"
)

// AppendBatch adds rows. Columns are matched by name, ignoring case, and cast to
// the table's types. An omitted column gets its default, identity or generated
// value, else null. A row that breaks a rule of the table is a *RowError.
func (t *Txn) AppendBatch(ctx context.Context, rec arrow.RecordBatch) error {
	return t.change(func() error {
		t.appended = true
		rules, err := t.currentRules()
		if err != nil {
			return err
		}
		whole, err := rules.conform(rec, false)
		if err != nil {
			return err
		}
		defer whole.Release()
		if t.appender == nil {
			if t.appender, err = t.newWriter(ctx, datafile.WriteOptions{}); err != nil {
				return err
			}
		}
		t.count.inserted += whole.NumRows()
		return t.appender.Write(ctx, whole)
	})
}

func (t *Txn) currentRules() (*rules, error) {
	if t.rules == nil {
		rules, err := compileRules(t.Def(), t.opts.Allocator, t.within)
		if err != nil {
			return nil, err
		}
		t.rules = rules
	}
	return t.rules, nil
}

// settle puts the rows appended so far into files, and records the identity
// values that they used.
func (t *Txn) settle(ctx context.Context) error {
	if t.appender != nil {
		files, err := t.appender.Close(ctx)
		if err != nil {
			return t.Fail(err)
		}
		t.appender = nil
		t.files.addWritten(files, true)
		t.files.inserted = append(t.files.inserted, files...)
	}
	if t.rules == nil {
		return nil
	}
	schema := t.rules.withIdentityMarks()
	if schema == nil {
		return nil
	}
	m := t.Def().Metadata.Clone()
	var err error
	if m.SchemaString, err = schemaText(schema); err == nil {
		err = t.log.SetMetadata(m)
	}
	t.rules = nil
	return t.Fail(err)
}

func (t *Txn) newWriter(ctx context.Context, opts datafile.WriteOptions) (*datafile.Writer, error) {
	var err error
	if opts.StatsColumns, err = t.clusteringColumns(ctx); err != nil {
		return nil, err
	}
	opts.TargetSize, opts.MemoryBudget = t.targetSize(), t.opts.MemoryBudget
	return datafile.NewWriter(t.store, t.Def(), opts)
}

func (t *Txn) targetSize() int64 {
	if t.opts.TargetFileSize > 0 {
		return t.opts.TargetFileSize
	}
	value, _ := t.Def().Property(tabledef.PropTargetFileSize)
	size, _ := ParseSize(value)
	return size
}

// clusteringColumns returns physical paths.
func (t *Txn) clusteringColumns(ctx context.Context) ([][]string, error) {
	if t.log.Base() == nil || t.replaced || !t.Def().Supports(tabledef.FeatureClustering) {
		return nil, nil
	}
	domains, err := t.log.Base().Domains(ctx)
	if err != nil || domains[tabledef.DomainClustering] == nil {
		return nil, err
	}
	var config struct {
		Columns []json.RawMessage `json:"clusteringColumns"`
	}
	err = json.Unmarshal([]byte(domains[tabledef.DomainClustering].Configuration), &config)
	paths := make([][]string, len(config.Columns))
	for i, raw := range config.Columns {
		// Spark writes each column as a path; the protocol's example, as a name.
		if json.Unmarshal(raw, &paths[i]) != nil {
			paths[i] = make([]string, 1)
			err = errors.Join(err, json.Unmarshal(raw, &paths[i][0]))
		}
	}
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "the domain %s cannot be read: %w", tabledef.DomainClustering, err)
	}
	return paths, nil
}

// AddActions stages actions that the caller made: adds, removes, change files,
// application versions and domains. Each added file must exist; a size or time
// of 0 is filled in. Its rows are read and checked if the table has any rule
// that they could break. The files stay the caller's: Abort leaves them alone.
func (t *Txn) AddActions(ctx context.Context, list ...actions.Action) error {
	return t.change(func() error {
		var adds []*actions.Add
		for _, action := range list {
			var err error
			switch a := action.(type) {
			case *actions.Add:
				adds = append(adds, new(*a))
			case *actions.Remove:
				t.files.tombstone(a)
				if a.DataChange {
					t.files.deleted = append(t.files.deleted,
						&actions.Add{Path: a.Path, Size: a.Size, PartitionValues: a.PartitionValues, DeletionVector: a.DeletionVector})
				}
			case *actions.Metadata, *actions.Protocol:
				err = errs.New(errs.ErrInvalidArgument, "a %s action cannot be added directly: set properties or add columns instead", actions.Name(a))
			case *actions.DomainMetadata:
				if strings.HasPrefix(strings.ToLower(a.Domain), "delta.") {
					return errs.New(errs.ErrInvalidArgument, "the domain %q is reserved", a.Domain)
				}
				err = t.log.Stage(a)
			default:
				err = t.log.Stage(a)
			}
			if err != nil {
				return err
			}
		}
		if err := t.checkExist(ctx, adds); err != nil {
			return err
		}
		if err := t.checkRows(ctx, adds); err != nil {
			return err
		}
		return t.adopt(ctx, adds)
	})
}

// adopt adds files that were written elsewhere.
func (t *Txn) adopt(ctx context.Context, files []*actions.Add) error {
	if err := t.checkNotLive(ctx, files); err != nil {
		return err
	}
	for _, file := range files {
		if t.files.added[actions.CanonicalPath(file.Path)] != nil {
			return errs.New(errs.ErrInvalidArgument, "the file %s is added twice", file.Path)
		}
		t.files.add(file)
		t.files.foreign = true
		t.log.RowIDsLost = t.log.RowIDsLost || !file.DataChange && file.BaseRowID == nil
		if file.DataChange {
			rows, _ := file.LiveRecords()
			t.count.inserted += rows
			t.appended = true
			t.files.inserted = append(t.files.inserted, file)
		}
	}
	return nil
}

// checkNotLive refuses files whose rows the table has already. An add that only
// restates a live file, to change its statistics or tags, is let through.
//
// Such an add keeps the live file's row ids and the spelling of its path, by
// which other engines match the two. Any other gets fresh ids from the commit:
// those that it came with may belong to other rows here.
func (t *Txn) checkNotLive(ctx context.Context, files []*actions.Add) error {
	byPath := make(map[string]*actions.Add, len(files))
	for _, file := range files {
		file.BaseRowID, file.DefaultRowCommitVersion = nil, nil
		byPath[actions.CanonicalPath(file.Path)] = file
	}
	if len(files) == 0 || t.log.Base() == nil {
		return nil
	}
	for live, err := range t.log.Base().Files(ctx, replay.FileOptions{Brief: !t.Def().Supports(tabledef.FeatureRowTracking)}) {
		if err != nil {
			return err
		}
		key := live.Key()
		file := byPath[key.Path]
		if file == nil {
			continue
		}
		if gone := t.files.removed[key.Path]; (gone == nil || gone.Key() != key) && (file.DataChange || file.Key() != key) {
			return errs.New(errs.ErrConflict, "the file %s is in the table already", key.Path)
		}
		file.Path, file.BaseRowID, file.DefaultRowCommitVersion = live.Path, live.BaseRowID, live.DefaultRowCommitVersion
	}
	return nil
}

// checkExist compares each add with the store, and fills in what it leaves out.
func (t *Txn) checkExist(ctx context.Context, files []*actions.Add) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(t.store.Concurrency())
	for _, file := range files {
		group.Go(func() error {
			store, key, err := t.store.Resolve(ctx, file.Path)
			if err != nil {
				return err
			}
			object, err := store.Stat(ctx, key)
			switch {
			case errors.Is(err, logstore.ErrNotExist):
				return errs.New(errs.ErrInvalidArgument, "the file to add, %s, does not exist", actions.DecodePath(file.Path))
			case err != nil:
				return err
			case file.Size != 0 && file.Size != object.Size:
				return errs.New(errs.ErrInvalidArgument, "%s has %d bytes, not %d", actions.DecodePath(file.Path), object.Size, file.Size)
			}
			file.Size = object.Size
			if file.ModificationTime == 0 {
				file.ModificationTime = object.ModTime.UnixMilli()
			}
			for _, f := range t.Def().Partition {
				if _, err := columnar.ParsePartitionValue(columnar.ArrowType(f.Type), file.PartitionValues[t.Def().PhysicalName(f)]); err != nil {
					return errs.New(errs.ErrInvalidData, "%s: %w", file.Path, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// checkRows holds the rows of files written elsewhere to the table's rules.
func (t *Txn) checkRows(ctx context.Context, files []*actions.Add) error {
	if len(files) == 0 {
		return nil
	}
	rules, err := t.currentRules()
	if err != nil || !rules.restrictive() {
		return err
	}
	for batch, err := range t.read(ctx, datafile.ReadOptions{}, sourcesOf(files)) {
		if err != nil {
			return err
		}
		if err := rules.checkStored(batch.RecordBatch); err != nil {
			return errs.New(errs.ErrInvalidData, "%s: %w", actions.DecodePath(batch.Source.Path), err)
		}
	}
	return nil
}
