package sql

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/historymanager"
	"github.com/deltactl/deltactl/internal/sql/catalog"
	"github.com/deltactl/deltactl/internal/sql/duck"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

func (x *execution) describe(ctx context.Context, s *syntax.Describe) error {
	o, err := x.find(ctx, s.Source.Name)
	if err != nil {
		return err
	}
	var schema *actions.StructType
	var partition []string
	if o.kind == catalog.View && s.Source.AsOf == nil {
		p, err := x.prepare(ctx, syntax.Compose("FROM ?", syntax.Ident(o.name.Text)))
		if err != nil {
			return err
		}
		schema = p.schema()
	} else {
		snapshot, err := x.snapshot(ctx, o, s.Source.AsOf)
		if err != nil {
			return err
		}
		schema, partition = snapshot.Schema(), snapshot.Metadata().PartitionColumns
	}
	l := newListing("name string, type string, nullable boolean, partition boolean, comment string")
	for _, f := range schema.Fields {
		declared, _ := f.MetadataString(declaredTypeKey)
		comment, _ := f.MetadataString(commentKey)
		partitions := slices.ContainsFunc(partition, func(name string) bool { return strings.EqualFold(name, f.Name) })
		l.add(f.Name, cmp.Or(declared, f.Type.String()), f.Nullable, partitions, comment)
	}
	return x.print(l.result())
}

func (x *execution) showProperties(ctx context.Context, s *syntax.ShowProperties) error {
	o, err := x.find(ctx, s.Table)
	if err != nil {
		return err
	}
	l := newListing("key string, value string")
	if o.kind != catalog.View {
		snapshot, err := x.snapshot(ctx, o, nil)
		if err != nil {
			return err
		}
		properties := snapshot.Metadata().Configuration
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			l.add(key, properties[key])
		}
	}
	return x.print(l.result())
}

func (x *execution) showTables(ctx context.Context) error {
	tables, err := x.catalog.Tables(ctx)
	if err != nil {
		return err
	}
	records, err := x.catalog.Records(ctx)
	if err != nil {
		return err
	}
	entries := append(tables, records...)
	slices.SortStableFunc(entries, func(a, b catalog.Entry) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	l := newListing("name string, type string")
	for _, entry := range entries {
		l.add(entry.Name, string(entry.Kind))
	}
	return x.print(l.result())
}

func (x *execution) describeHistory(ctx context.Context, s *syntax.DescribeHistory) error {
	o, err := x.findTable(ctx, s.Table, "has no history")
	if err != nil {
		return err
	}
	if s.Limit == 0 {
		return x.print(newListing(historyColumns).result())
	}
	history := historyRelation(o.table, int(max(s.Limit, 0)))
	return x.print(result{schema: history.Schema, batches: history.Scan(ctx, history.Schema.Names())})
}

const (
	historyColumns   = "version long, time timestamp, total_rows long, total_bytes long, user string, operation string"
	historyBatchRows = 256
)

// historyRelation holds a table's newest commits, or all of them if limit is 0.
func historyRelation(table *deltalog.Table, limit int) *duck.Relation {
	scan := func(ctx context.Context, columns []string) duck.Batches {
		totals := slices.Contains(columns, "total_rows") || slices.Contains(columns, "total_bytes")
		return project(func(yield func(arrow.RecordBatch, error) bool) {
			l := newListing(historyColumns)
			for e, err := range table.History().History(ctx, &historymanager.HistoryOptions{Limit: limit, Totals: totals}) {
				if err != nil {
					yield(nil, err)
					return
				}
				var rows, bytes, user, operation any
				if e.Totals != nil {
					if bytes = e.Totals.Bytes; e.Totals.RowsKnown {
						rows = e.Totals.Rows
					}
				}
				if e.Info != nil {
					user, operation = cmp.Or(e.Info.UserName, e.Info.UserID), e.Info.Operation
				}
				l.add(e.Version, e.Timestamp, rows, bytes, user, operation)
				if len(l.rows) == historyBatchRows && !yield(l.flush()) {
					return
				}
			}
			yield(l.flush())
		}, columns)
	}
	return &duck.Relation{Schema: newListing(historyColumns).schema, Scan: scan}
}
