package sql

import (
	"context"
	"slices"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/sql/duck"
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

// valueRows returns the rows of VALUES. A column that is DEFAULT in every row
// is left for the table to fill.
func (x *execution) valueRows(ctx context.Context, rows [][]syntax.Tokens, fields []actions.Field) (result, error) {
	for _, row := range rows {
		if len(row) != len(fields) {
			return result{}, syntax.Errorf(row[0].At(0).Pos, "this row has %d values for %d columns", len(row), len(fields))
		}
	}
	var given []actions.Field
	cells := make([][]syntax.Tokens, len(rows))
	for j, f := range fields {
		anyCell := func(is func(syntax.Tokens) bool) bool {
			return slices.ContainsFunc(rows, func(row []syntax.Tokens) bool { return is(row[j]) })
		}
		lastChance := given == nil && j == len(fields)-1 // a row needs a column
		if !anyCell(func(cell syntax.Tokens) bool { return !isDefault(cell) }) && !lastChance {
			continue
		}
		given = append(given, f)
		mixed := anyCell(func(cell syntax.Tokens) bool { return !isText(cell) })
		var fallback syntax.Tokens
		for i, row := range rows {
			cell := row[j]
			if isDefault(cell) {
				if fallback == nil {
					var err error
					if fallback, err = x.orDefault(cell, f); err != nil {
						return result{}, err
					}
				}
				cell = fallback
			}
			if mixed && castsAlone(cell, f.Type) {
				cell = duck.Cast(syntax.Compose("(?)", cell), f.Type)
			}
			cells[i] = append(cells[i], cell)
		}
	}
	tuples := make([]syntax.Tokens, len(rows))
	for i := range rows {
		tuples[i] = syntax.Compose("(?)", syntax.Join(cells[i], ","))
	}
	return x.queryAs(ctx, syntax.Compose("VALUES ?", syntax.Join(tuples, ",")), given)
}

func isText(cell syntax.Tokens) bool {
	return len(cell) == 1 && (cell[0].Kind == syntax.String || cell[0].Is("NULL"))
}

// castsAlone reports whether to cast a cell before DuckDB finds one type for
// its column, which may fail or lose digits. Integers and nested values wait
// for the rules of assignment, which need to know the cell's own type.
func castsAlone(cell syntax.Tokens, t actions.DataType) bool {
	quoted := len(cell) == 1 && cell[0].Kind == syntax.String
	switch t.(type) {
	case *actions.StructType, *actions.ArrayType, *actions.MapType:
		return quoted
	}
	return quoted || !isInteger(t)
}
