package deltalog_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
)

// change makes one commit, for the examples below.
func change(ctx context.Context, table *deltalog.Table, do func(*deltalog.Txn) error) *deltalog.CommitResult {
	txn, err := table.Begin(ctx, nil)
	if err == nil {
		err = do(txn)
	}
	if err != nil {
		log.Fatal(err)
	}
	result, err := txn.Commit(ctx)
	if err != nil {
		log.Fatal(err)
	}
	return result
}

// filledReadings makes a table whose version 1 has three readings, and a change data feed.
func filledReadings(ctx context.Context, name string) *deltalog.Table {
	table := createReadings(ctx, name)
	change(ctx, table, func(txn *deltalog.Txn) error {
		if err := txn.SetProperties(ctx, map[string]string{"delta.enableChangeDataFeed": "true"}); err != nil {
			return err
		}
		return deltalog.Append(ctx, txn, []Reading{{"attic", 24.5}, {"attic", -273}, {"cellar", 11}})
	})
	return table
}

func ExampleTxn_Delete() {
	ctx := context.Background()
	result := change(ctx, filledReadings(ctx, "example-delete"), func(txn *deltalog.Txn) error {
		_, err := txn.Delete(ctx, "celsius < ?", -50)
		return err
	})
	fmt.Println(result.DeletedRows, result.DeletedRowsKnown)
	// Output: 1 true
}

func ExampleTxn_AddColumns() {
	ctx := context.Background()
	columns, err := actions.ParseDDL("battery integer")
	if err != nil {
		log.Fatal(err)
	}
	change(ctx, filledReadings(ctx, "example-add"), func(txn *deltalog.Txn) error {
		err := txn.AddColumns(ctx, columns.Fields...)
		fmt.Println(txn.Schema())
		return err
	})
	// Output: struct<sensor:string,celsius:double,battery:integer>
}

func ExampleTable_Changes() {
	ctx := context.Background()
	table := filledReadings(ctx, "example-changes")
	change(ctx, table, func(txn *deltalog.Txn) error {
		_, err := txn.Delete(ctx, "celsius < -50")
		return err
	})

	scan, err := table.Changes(ctx, deltalog.Version(2), deltalog.Latest(), nil)
	if err != nil {
		log.Fatal(err)
	}
	type Change struct {
		Sensor  string
		Celsius float64
		Type    string `delta:"_change_type"`
	}
	for row, err := range deltalog.Rows[Change](ctx, scan) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row)
	}
	// Output: {attic -273 delete}
}

func ExampleTable_Checkpoint() {
	ctx := context.Background()
	result, err := filledReadings(ctx, "example-checkpoint").Checkpoint(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("checkpoint of version", result.Version)
	// Output: checkpoint of version 1
}

func ExampleNamedSnapshots_Usage() {
	ctx := context.Background()
	table := filledReadings(ctx, "example-usage")
	if _, err := table.NamedSnapshots().Create(ctx, "full", deltalog.Latest(), nil); err != nil {
		log.Fatal(err)
	}
	report := func() {
		usage, err := table.NamedSnapshots().Usage(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(usage.Snapshots[0].Name, "costs storage:", usage.RetainedBytes > 0)
	}
	report()
	change(ctx, table, func(txn *deltalog.Txn) error { return txn.Overwrite(ctx) })
	report()
	// Output:
	// full costs storage: false
	// full costs storage: true
}
