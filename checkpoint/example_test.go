package checkpoint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/checkpoint"
	"github.com/deltactl/deltactl/logstore"
)

func Example() {
	ctx := context.Background()
	store, err := logstore.Open(ctx, "mem://checkpoint-example", nil)
	if err != nil {
		log.Fatal(err)
	}
	state := func(yield func(actions.Action, error) bool) {
		_ = yield(&actions.Protocol{MinReaderVersion: 1, MinWriterVersion: 2}, nil) &&
			yield(&actions.Metadata{ID: "orders", SchemaString: `{"type":"struct","fields":[]}`}, nil) &&
			yield(&actions.Add{Path: "a.parquet", Size: 700, Stats: `{"numRecords":3}`}, nil)
	}
	const key = "_delta_log/00000000000000000010.checkpoint.parquet"
	if _, err := checkpoint.Write(ctx, store, key, state, nil); err != nil {
		log.Fatal(err)
	}

	reader, err := checkpoint.Open(ctx, store, logstore.Object{Key: key})
	if err != nil {
		log.Fatal(err)
	}
	for add, err := range reader.Adds(ctx, &checkpoint.ScanOptions{Stats: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(add.Path, add.Size, add.Stats)
	}
	// Output: a.parquet 700 {"numRecords":3}
}
