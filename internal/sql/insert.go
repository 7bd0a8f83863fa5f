package sql

import (
	"context"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

func (x *execution) insert(ctx context.Context, s *syntax.Insert) error {
	return x.change(ctx, s.Table, func(txn *deltalog.Txn) error {
		rows, err := x.insertedRows(ctx, s, txn.Schema())
		if err == nil && s.Overwrite {
			err = txn.Overwrite(ctx)
		}
		if err != nil {
			return err
		}
		return rows.each(ctx, txn.AppendBatch)
	})
}

// insertedRows returns an INSERT's rows, in the names and types of the table.
func (x *execution) insertedRows(ctx context.Context, s *syntax.Insert, schema *actions.StructType) (result, error) {
	body, err := tableQuery(s.Query)
	if err != nil {
		return result{}, err
	}
	fieldsFor := func(n int) ([]actions.Field, error) {
		if s.Columns == nil {
			return positionalFields(schema, n, s.Table.Pos)
		}
		return namedFields(schema, s.Columns)
	}
	if s.Rows != nil && !s.ByName {
		fields, err := fieldsFor(len(s.Rows[0]))
		if err != nil {
			return result{}, err
		}
		return x.valueRows(ctx, s.Rows, fields)
	}
	p, err := x.prepare(ctx, body)
	if err != nil {
		return result{}, err
	}
	if s.ByName {
		for _, c := range p.columns {
			s.Columns = append(s.Columns, syntax.Name{Text: c.Name, Pos: s.Table.Pos})
		}
	}
	fields, err := fieldsFor(len(p.columns))
	if err != nil {
		return result{}, err
	}
	return x.resultAs(ctx, p, fields)
}
