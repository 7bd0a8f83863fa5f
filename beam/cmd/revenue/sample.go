package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/deltactl/deltactl/deltalog"
)

// makeSample writes orders, and then deletes one region's. It returns the time
// at which they were all there.
func makeSample(ctx context.Context, uri string) (at deltalog.At, err error) {
	table, err := deltalog.Open(ctx, uri, nil)
	if err != nil {
		return at, err
	}
	defer table.Close()
	schema, err := deltalog.SchemaOf[order]()
	if err != nil {
		return at, err
	}
	txn, err := table.BeginCreate(ctx, schema, &deltalog.CreateOptions{PartitionBy: []string{"region"}})
	if err != nil {
		return at, err
	}
	orders := []order{{"east", 1200}, {"east", 800}, {"north", 450}, {"west", 3000}, {"west", 150}}
	if err := deltalog.Append(ctx, txn, orders); err != nil {
		return at, err
	}
	if _, err := txn.Commit(ctx); err != nil {
		return at, err
	}
	first, err := table.Snapshot(ctx, deltalog.Latest(), nil)
	if err != nil {
		return at, err
	}
	if txn, err = first.Begin(ctx, nil); err != nil {
		return at, err
	}
	if _, err := txn.Delete(ctx, "region = 'west'"); err != nil {
		return at, err
	}
	if _, err := txn.Commit(ctx); err != nil {
		return at, err
	}
	moment, err := first.Timestamp(ctx)
	return deltalog.AsOf(moment), err
}

// show prints the table that the pipeline wrote.
func show(ctx context.Context, out io.Writer, uri string) error {
	table, err := deltalog.Open(ctx, uri, nil)
	if err != nil {
		return err
	}
	defer table.Close()
	snap, err := table.Snapshot(ctx, deltalog.Latest(), nil)
	if err != nil {
		return err
	}
	scan, err := snap.Scan(ctx, nil)
	if err != nil {
		return err
	}
	var lines []string
	for row, err := range deltalog.Rows[revenue](ctx, scan) {
		if err != nil {
			return err
		}
		lines = append(lines, fmt.Sprintf("%-8s %6d\n", row.Region, row.TotalCents))
	}
	slices.Sort(lines)
	_, err = io.WriteString(out, strings.Join(lines, ""))
	return err
}
