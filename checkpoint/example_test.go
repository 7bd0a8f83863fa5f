package checkpoint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/checkpoint"
	"github.com/deltactl/deltactl/logstore"
)

const key = "_delta_log/00000000000000000010.checkpoint.parquet"

// orders yields the state of a table with a file in each of two partitions.
func orders(yield func(actions.Action, error) bool) {
	const schema = `{"type":"struct","fields":[{"name":"id","type":"long"},{"name":"city","type":"string"}]}`
	for _, action := range []actions.Action{
		&actions.Protocol{MinReaderVersion: 1, MinWriterVersion: 2},
		&actions.Metadata{ID: "orders", Format: actions.Format{Provider: "parquet"}, SchemaString: schema, PartitionColumns: []string{"city"}},
		&actions.Add{Path: "a.parquet", PartitionValues: actions.PartitionValues{"city": "Oslo"}, Size: 700, Stats: `{"numRecords":3}`},
		&actions.Add{Path: "b.parquet", PartitionValues: actions.PartitionValues{"city": "Lima"}, Size: 900, Stats: `{"numRecords":8}`},
	} {
		if !yield(action, nil) {
			return
		}
	}
}

// checkpointed returns a store that holds a checkpoint of orders.
func checkpointed(ctx context.Context) *logstore.Store {
	store, err := logstore.Open(ctx, "mem://checkpointed", nil)
	if err == nil {
		_, err = checkpoint.Write(ctx, store, key, orders, nil)
	}
	if err != nil {
		log.Fatal(err)
	}
	return store
}

func ExampleWrite() {
	ctx := context.Background()
	store, err := logstore.Open(ctx, "mem://orders", nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := checkpoint.Write(ctx, store, key, orders, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Actions, "actions,", result.Adds, "files")
	// Output: 4 actions, 2 files
}

func ExampleOpen() {
	ctx := context.Background()
	reader, err := checkpoint.Open(ctx, checkpointed(ctx), []logstore.Object{{Key: key}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for add, err := range reader.Adds(ctx, &checkpoint.ScanOptions{Stats: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(add.Path, add.Size, add.Stats)
	}
	// Output:
	// a.parquet 700 {"numRecords":3}
	// b.parquet 900 {"numRecords":8}
}

func ExampleReader_Count() {
	ctx := context.Background()
	reader, err := checkpoint.Open(ctx, checkpointed(ctx), []logstore.Object{{Key: key}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	totals, err := reader.Count(ctx, &checkpoint.ScanOptions{
		Stats:          true,
		MatchPartition: func(values actions.PartitionValues) (bool, error) { return values["city"] == "Lima", nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(totals.Files, totals.Bytes, totals.Rows, totals.RowsKnown)
	// Output: 1 900 8 true
}
