package write

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltactl/deltactl/internal/columnar"
	"github.com/deltactl/deltactl/internal/commit"
	"github.com/deltactl/deltactl/internal/datafile"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/tabledef"
)

// maxWaitingRows is how many updates are gathered before the old values that
// they need are read. Each such read decodes whole row groups.
const maxWaitingRows = 128 << 10

// Update gives new values to the rows whose addresses rec holds. Its other
// columns are matched and cast as by Txn.AppendBatch. An omitted column keeps
// its value, or is computed afresh if it is generated. A row can be updated
// once, and not deleted as well. The editor may retain rec, and so may report a
// bad value only in a later call.
func (e *Editor) Update(ctx context.Context, rec arrow.RecordBatch) error {
	return e.do(func() error {
		if err := e.mark(rec, true); err != nil || rec.NumRows() == 0 {
			return err
		}
		rules, err := e.txn.currentRules()
		if err != nil {
			return err
		}
		rec.Retain()
		e.waiting = append(e.waiting, rec)
		e.waitingRows += rec.NumRows()
		if e.waitingRows < maxWaitingRows && (len(rules.carriedOver(rec)) > 0 || e.txn.tracksRows()) {
			return nil
		}
		return e.flushUpdates(ctx)
	})
}

func (t *Txn) tracksRows() bool { return commit.Enabled(t.Def(), tabledef.FeatureRowTracking) }

// carriedOver names the columns whose old values an update needs.
func (r *rules) carriedOver(rec arrow.RecordBatch) []string {
	given := make([]bool, len(r.columns))
	for _, f := range rec.Schema().Fields() {
		if j := r.def.Schema.Index(f.Name); j >= 0 {
			given[j] = true
		}
	}
	var names []string
	for j, c := range r.columns {
		if c.identity != nil || !given[j] && c.generated == nil {
			names = append(names, r.def.Schema.Fields[j].Name)
		}
	}
	return names
}

func (e *Editor) dropWaiting() {
	for _, rec := range e.waiting {
		rec.Release()
	}
	e.waiting, e.waitingRows = nil, 0
}

func (e *Editor) flushUpdates(ctx context.Context) error {
	if len(e.waiting) == 0 {
		return nil
	}
	defer e.dropWaiting()
	rules, err := e.txn.currentRules()
	if err != nil {
		return err
	}
	old, err := e.readOld(ctx, rules)
	if err != nil {
		return err
	}
	defer old.release()
	for _, rec := range e.waiting {
		if err := e.writeUpdate(ctx, rules, rec, old); err != nil {
			return err
		}
	}
	return nil
}

// oldRows holds some columns of the rows being updated, by file and then position.
type oldRows struct {
	columns map[string]arrow.Array
	rows    map[int64]*roaring64.Bitmap
	first   map[int64]int32 // where each file's rows start
}

func (o *oldRows) release() { releaseAll(slices.Collect(maps.Values(o.columns))) }

// positions returns where each row of rec is.
func (o *oldRows) positions(rec arrow.RecordBatch) []int32 {
	if len(o.columns) == 0 {
		return nil
	}
	files, rows, _ := addresses(rec) // mark has checked them
	at := make([]int32, len(rows))
	for i, file := range files {
		at[i] = o.first[file] + int32(o.rows[file].Rank(uint64(rows[i]))) - 1
	}
	return at
}

func (e *Editor) readOld(ctx context.Context, rules *rules) (*oldRows, error) {
	old := &oldRows{columns: map[string]arrow.Array{}, rows: map[int64]*roaring64.Bitmap{}, first: map[int64]int32{}}
	opts := datafile.ReadOptions{Columns: []string{}, RowTracking: e.txn.tracksRows()}
	for _, rec := range e.waiting {
		opts.Columns = append(opts.Columns, rules.carriedOver(rec)...)
	}
	slices.Sort(opts.Columns)
	if opts.Columns = slices.Compact(opts.Columns); len(opts.Columns) == 0 && !opts.RowTracking {
		return old, nil
	}
	for _, rec := range e.waiting {
		files, rows, _ := addresses(rec)
		for i, file := range files {
			if old.rows[file] == nil {
				old.rows[file] = roaring64.New()
			}
			old.rows[file].Add(uint64(rows[i]))
		}
	}
	var (
		sources []datafile.Source
		missing int64
	)
	for _, file := range slices.Sorted(maps.Keys(old.rows)) {
		source := datafile.SourceOf(e.files[file])
		source.Only, old.first[file] = old.rows[file], int32(missing)
		sources, missing = append(sources, source), missing+int64(source.Only.GetCardinality())
	}
	chunks := map[string][]arrow.Array{}
	defer func() {
		for _, arrays := range chunks {
			releaseAll(arrays)
		}
	}()
	for batch, err := range e.txn.read(ctx, opts, sources) {
		if err != nil {
			return nil, err
		}
		missing -= batch.NumRows()
		for i, column := range batch.Columns() {
			column.Retain()
			chunks[batch.ColumnName(i)] = append(chunks[batch.ColumnName(i)], column)
		}
	}
	if missing != 0 {
		return nil, errNoSuchRow()
	}
	for name, arrays := range chunks {
		joined, err := array.Concatenate(arrays, e.txn.opts.Allocator)
		if err != nil {
			old.release()
			return nil, err
		}
		old.columns[name] = joined
	}
	return old, nil
}

// writeUpdate completes the rows of rec from their old values, and writes them.
func (e *Editor) writeUpdate(ctx context.Context, rules *rules, rec arrow.RecordBatch, old *oldRows) error {
	mem, at := e.txn.opts.Allocator, old.positions(rec)
	var (
		names   []string
		columns []arrow.Array
		given   = map[int]arrow.Array{}
	)
	for i, column := range rec.Columns() {
		if name := rec.ColumnName(i); name != FileColumn && name != datafile.RowIndexColumn {
			names, columns = append(names, name), append(columns, column)
			given[rules.def.Schema.Index(name)] = column
		}
	}
	for _, name := range rules.carriedOver(rec) {
		before := columnar.Take(mem, old.columns[name], at)
		defer before.Release()
		if j := rules.def.Schema.Index(name); given[j] == nil {
			names, columns = append(names, name), append(columns, before)
		} else if err := rules.checkUnchanged(j, before, given[j]); err != nil {
			return err
		}
	}
	partial := extend(rec, 0, names, columns...)
	defer partial.Release()
	whole, err := rules.conform(partial, true)
	if err != nil {
		return err
	}
	defer whole.Release()
	if err := e.writeChanges(ctx, whole, changePostimage); err != nil {
		return err
	}
	if !e.txn.tracksRows() {
		return e.writeRows(ctx, whole)
	}
	// An updated row keeps its id, and takes the version of this commit.
	ids := columnar.Take(mem, old.columns[datafile.RowIDColumn], at)
	defer ids.Release()
	versions := columnar.Nulls(mem, arrow.PrimitiveTypes.Int64, len(at))
	defer versions.Release()
	tracked := extend(whole, int(whole.NumCols()), []string{datafile.RowIDColumn, datafile.RowCommitVersionColumn}, ids, versions)
	defer tracked.Release()
	return e.writeRows(ctx, tracked)
}

func (r *rules) checkUnchanged(column int, before, given arrow.Array) error {
	after, err := r.cast(given, column)
	if err != nil {
		return err
	}
	defer after.Release()
	if firstDifference(before, after) >= 0 {
		return errs.New(errs.ErrInvalidData, "the identity column %s cannot be updated", r.schema.Field(column).Name)
	}
	return nil
}

func (e *Editor) writeRows(ctx context.Context, rec arrow.RecordBatch) (err error) {
	if e.rows == nil {
		if e.rows, err = e.txn.newWriter(ctx, datafile.WriteOptions{RowTracking: e.txn.tracksRows()}); err != nil {
			return err
		}
	}
	return e.rows.Write(ctx, rec)
}
