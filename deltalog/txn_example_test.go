package deltalog_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/deltactl/deltactl/deltalog"
)

type Reading struct {
	Sensor  string
	Celsius float64
}

// createReadings makes an empty table of readings in memory.
func createReadings(ctx context.Context, name string) *deltalog.Table {
	table, err := deltalog.Open(ctx, "mem://"+name, nil)
	if err != nil {
		log.Fatal(err)
	}
	schema, err := deltalog.SchemaOf[Reading]()
	if err != nil {
		log.Fatal(err)
	}
	if _, err := table.Create(ctx, schema, &deltalog.CreateOptions{PartitionBy: []string{"sensor"}}); err != nil {
		log.Fatal(err)
	}
	return table
}

func ExampleAppend() {
	ctx := context.Background()
	table := createReadings(ctx, "example-append")

	txn, err := table.Begin(ctx, &deltalog.TxnOptions{UserMetadata: "morning round"})
	if err != nil {
		log.Fatal(err)
	}
	if err := deltalog.Append(ctx, txn, []Reading{{"attic", 24.5}, {"cellar", 11}}); err != nil {
		log.Fatal(errors.Join(err, txn.Abort(ctx)))
	}
	result, err := txn.Commit(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("version %d: %d rows in %d files\n", result.Version, result.Rows, result.Files)
	// Output: version 1: 2 rows in 2 files
}

// Two writers replace the same partition. The second to commit is told of the first.
func ExampleTxn_ReplaceWhere() {
	ctx := context.Background()
	table := createReadings(ctx, "example-replace")

	var txns []*deltalog.Txn
	for _, celsius := range []float64{24.5, 25} {
		txn, err := table.Begin(ctx, nil)
		if err != nil {
			log.Fatal(err)
		}
		if err := txn.ReplaceWhere(ctx, "sensor = ?", "attic"); err != nil {
			log.Fatal(err)
		}
		if err := deltalog.Append(ctx, txn, []Reading{{"attic", celsius}}); err != nil {
			log.Fatal(err)
		}
		txns = append(txns, txn)
	}
	for _, txn := range txns {
		result, err := txn.Commit(ctx)
		if conflict, ok := errors.AsType[*deltalog.ConflictError](err); ok {
			fmt.Println("lost to version", conflict.Version)
		} else if err == nil {
			fmt.Println("committed version", result.Version)
		}
	}
	// Output:
	// committed version 1
	// lost to version 1
}

// A job that runs twice writes its rows once.
func ExampleTxn_ClaimAppVersion() {
	ctx := context.Background()
	table := createReadings(ctx, "example-claim")

	load := func(run int64) error {
		txn, err := table.Begin(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = txn.Abort(ctx) }()
		if fresh, err := txn.ClaimAppVersion(ctx, "hourly-load", run); err != nil || !fresh {
			return err
		}
		if err := deltalog.Append(ctx, txn, []Reading{{"attic", 24.5}}); err != nil {
			return err
		}
		_, err = txn.Commit(ctx)
		fmt.Println("loaded run", run)
		return err
	}
	if err := errors.Join(load(7), load(7), load(8)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// loaded run 7
	// loaded run 8
}

// Workers write files and one process commits them. Only JSON passes between them.
func ExampleTable_Stage() {
	ctx := context.Background()
	worker := func(message []byte, rows []Reading) ([]byte, error) {
		var spec deltalog.WriteSpec
		if err := json.Unmarshal(message, &spec); err != nil {
			return nil, err
		}
		table, err := deltalog.Open(ctx, spec.URL(), nil)
		if err != nil {
			return nil, err
		}
		stager, err := table.Stage(ctx, &spec, nil)
		if err != nil {
			return nil, err
		}
		defer func() { _ = stager.Abort(ctx) }()
		if err := deltalog.Append(ctx, stager, rows); err != nil {
			return nil, err
		}
		staged, err := stager.Close(ctx)
		if err != nil {
			return nil, err
		}
		return json.Marshal(staged)
	}

	txn, err := createReadings(ctx, "example-stage").Begin(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	spec, err := txn.WriteSpec(ctx)
	if err != nil {
		log.Fatal(err)
	}
	message, err := json.Marshal(spec)
	if err != nil {
		log.Fatal(err)
	}
	for _, rows := range [][]Reading{{{"attic", 24.5}}, {{"cellar", 11}, {"cellar", 12}}} {
		reply, err := worker(message, rows)
		if err != nil {
			log.Fatal(err)
		}
		var staged deltalog.StagedFiles
		if err := json.Unmarshal(reply, &staged); err != nil {
			log.Fatal(err)
		}
		if err := txn.AddStaged(ctx, &staged); err != nil {
			log.Fatal(err)
		}
	}
	result, err := txn.Commit(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("version %d: %d rows\n", result.Version, result.Rows)
	// Output: version 1: 3 rows
}
