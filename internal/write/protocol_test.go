package write

import (
	"testing"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/internal/commit"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/tabledef"
)

func TestFilesWrittenElsewhereNeitherRepeatNorLoseRowIDs(t *testing.T) {
	tb := newTable(t, Definition{Schema: ddl("x int"), Properties: properties(tabledef.PropRowTracking, "true")})
	must(tb.append("x int", `[7]`))
	restated, copied := *tb.files()[0], *tb.files()[0]
	copied.Path = "copy.parquet"
	noError(tb.store.Put(t.Context(), copied.Path, must(tb.store.Read(t.Context(), restated.Path))))
	restated.DataChange, restated.BaseRowID, restated.DefaultRowCommitVersion = false, nil, nil
	restated.Path = "%70" + restated.Path[1:]
	must(tb.try(func(x *Txn) error { return x.AddActions(t.Context(), &restated, &copied) }))
	want(t, tb.trackedRows(), "[7/0/1 7/1/2]")
	want(t, last[*actions.Add](tb)[1].Path[:5], "part-")
}

func TestAFileCannotBeLiveUnderTwoDeletionVectors(t *testing.T) {
	tb := newTable(t, Definition{Schema: ddl("x int"), Properties: properties(tabledef.PropDeletionVectors, "true")})
	must(tb.append("x int", `[1],[2],[3]`))
	must(tb.delete("x = 1"))
	stale := tb.files()[0]
	must(tb.delete("x = 2"))
	whole := *stale
	whole.DeletionVector = nil
	_, err := tb.try(func(x *Txn) error { return x.AddActions(t.Context(), stale.Remove(1, true), &whole) })
	wantError(t, err, errs.ErrConflict, "in the table already")
}

func TestStatisticsColumnsAreThoseThatSparkAccepts(t *testing.T) {
	tb := newTable(t, Definition{Schema: ddl("x int, ok boolean, s struct<a: int, b: binary>, p int"), PartitionBy: []string{"p"}})
	for list, why := range map[string]string{"y": "no such", "x.y": "no such", "x,": "no such", "ok": "no bounds", "P": "partition", "s, s.a": "overlaps"} {
		_, err := tb.set(tabledef.PropStatsColumns, list)
		wantError(t, err, errs.ErrInvalidArgument, why)
	}
	must(tb.set(tabledef.PropStatsColumns, "X, s.a, `s`.b"))
}

func TestAVariantColumnDefaultsOnlyToNull(t *testing.T) {
	schema := annotate(ddl("v variant"), "v", map[string]any{commit.KeyDefault: "1"})
	_, err := BeginCreate(t.Context(), emptyTable(t).store, Definition{Schema: schema}, nil)
	wantError(t, err, errs.ErrInvalidArgument, "default to null")
}
