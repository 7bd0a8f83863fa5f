// Command sample writes the sample table that the examples and tests read:
//
//	go run ./scripts/sample testdata/orders
//
// Its commits carry in-commit timestamps, so a checkout's file times do not
// matter, and it keeps deleted files for a century, so any of them can be read.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/deltactl/deltactl/deltalog"
)

type order struct {
	ID       int64
	Customer string
	Total    string    `delta:",decimal(8,2)"`
	Day      time.Time `delta:",date"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sample FOLDER")
	}
	if err := write(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(ctx context.Context, folder string) error {
	day := func(n int) time.Time { return time.Date(2024, 12, n, 0, 0, 0, 0, time.UTC) }
	now := day(20).Add(9 * time.Hour)
	table, err := deltalog.Open(ctx, folder, &deltalog.Options{Clock: func() time.Time { return now }})
	if err != nil {
		return err
	}
	schema, err := deltalog.SchemaOf[order]()
	if err != nil {
		return err
	}
	loader := deltalog.TxnOptions{User: "loader"}
	if _, err := table.Create(ctx, schema, &deltalog.CreateOptions{TxnOptions: loader, PartitionBy: []string{"day"}, Properties: map[string]string{
		"delta.enableInCommitTimestamps":     "true",
		"delta.enableDeletionVectors":        "true",
		"delta.deletedFileRetentionDuration": "interval 36500 days",
		"delta.logRetentionDuration":         "interval 36500 days",
	}}); err != nil {
		return err
	}
	for _, step := range []struct {
		at     time.Time
		add    []order
		delete string
	}{
		{at: day(21).Add(23 * time.Hour), add: []order{{1, "bakery", "120.00", day(21)}, {2, "florist", "35.50", day(21)}, {3, "garage", "980.25", day(21)}}},
		{at: day(22).Add(23 * time.Hour), add: []order{{4, "bakery", "64.10", day(22)}, {5, "library", "210.00", day(22)}}},
		{at: day(23).Add(16*time.Hour + 36*time.Minute + 4426*time.Millisecond), delete: "total > 100"},
		{at: day(23).Add(23 * time.Hour), add: []order{{6, "florist", "18.75", day(23)}}},
	} {
		now = step.at
		txn, err := table.Begin(ctx, &loader)
		if err != nil {
			return err
		}
		if step.delete != "" {
			_, err = txn.Delete(ctx, step.delete)
		} else {
			err = deltalog.Append(ctx, txn, step.add)
		}
		if err != nil {
			return err
		}
		if _, err := txn.Commit(ctx); err != nil {
			return err
		}
	}
	return nil
}
