package feed

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/internal/columnar"
	"github.com/deltactl/deltactl/internal/datafile"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/expr"
	"github.com/deltactl/deltactl/internal/tabledef"
)

// The columns that the change feed has after the table's own.
const (
	ChangeTypeColumn      = datafile.ChangeTypeColumn
	CommitVersionColumn   = "_commit_version"
	CommitTimestampColumn = "_commit_timestamp"
)

// Column is a column that a Reader adds to the table's.
type Column struct {
	actions.Field
	computed *expr.Expr
	constant func(*Origin) columnar.Value
}

// ChangeColumns returns the change feed's columns, unless the table has taken their names.
func ChangeColumns(def *tabledef.Def) ([]Column, error) {
	columns := []Column{
		{Field: field(ChangeTypeColumn, actions.String), constant: func(o *Origin) columnar.Value { return columnar.Value{Text: o.Change} }},
		{Field: field(CommitVersionColumn, actions.Long), constant: func(o *Origin) columnar.Value { return columnar.Value{Int: o.Version} }},
		TimeColumn(CommitTimestampColumn, func(o *Origin) int64 { return o.Millis }),
	}
	for _, c := range columns {
		if def.Schema.Index(c.Name) >= 0 {
			return nil, errs.Unsupported(tabledef.FeatureChangeDataFeed, "the table has a column %s, a name that the change feed needs", c.Name)
		}
	}
	return columns, nil
}

// TimeColumn returns a timestamp column that is the same for all rows of an origin.
func TimeColumn(name string, millis func(*Origin) int64) Column {
	return Column{Field: field(name, actions.Timestamp), constant: func(o *Origin) columnar.Value { return columnar.Value{Int: millis(o) * 1000} }}
}

// ComputedColumn returns a column that is an expression over the table's columns.
func ComputedColumn(name string, e *expr.Expr) Column {
	return Column{Field: field(name, e.Type()), computed: e}
}

func field(name string, t actions.DataType) actions.Field {
	return actions.Field{Name: name, Type: t, Nullable: true}
}

// Schema returns the table's schema followed by extra columns.
func Schema(def *tabledef.Def, extra []Column) *actions.StructType {
	fields := slices.Clone(def.Schema.Fields)
	for _, c := range extra {
		fields = append(fields, c.Field)
	}
	return &actions.StructType{Fields: fields}
}

// values returns the column for a batch from a data file. The caller releases it.
func (c Column) values(mem memory.Allocator, rec arrow.RecordBatch, origin *Origin) (arrow.Array, error) {
	switch {
	case c.computed != nil:
		return c.computed.Eval(mem, rec)
	case c.Name != ChangeTypeColumn || origin.Change != "":
		return columnar.Repeat(mem, columnar.ArrowType(c.Type), c.constant(origin), int(rec.NumRows()))
	}
	stored := rec.Column(int(rec.NumCols()) - 1)
	if stored.NullN() > 0 {
		return nil, errs.New(errs.ErrCorrupt, "a change data file of version %d has rows without a %s", origin.Version, ChangeTypeColumn)
	}
	stored.Retain()
	return stored, nil
}
