package historymanager_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/deltactl/deltactl/historymanager"
	"github.com/deltactl/deltactl/logstore"
)

// orders returns a table with commits at 09:00, 10:00 and 11:00 on 1 May 2024.
func orders() *logstore.Store {
	store, err := logstore.Open(context.Background(), "mem://orders", nil)
	if err != nil {
		log.Fatal(err)
	}
	for version, commit := range []string{
		`{"commitInfo":{"inCommitTimestamp":1714554000000,"operation":"CREATE TABLE"}}` + "\n" + creation(true),
		`{"commitInfo":{"inCommitTimestamp":1714557600000,"operation":"WRITE"}}` + "\n" + add("a", 100) + add("b", 20),
		`{"commitInfo":{"inCommitTimestamp":1714561200000,"operation":"DELETE"}}` + "\n" + remove("a"),
	} {
		if err := store.Put(context.Background(), fmt.Sprintf("_delta_log/%020d.json", version), []byte(commit)); err != nil {
			log.Fatal(err)
		}
	}
	return store
}

func ExampleManager_ActiveCommitAtTime() {
	ctx := context.Background()
	manager := historymanager.New(orders(), nil)

	commit, err := manager.ActiveCommitAtTime(ctx, time.Date(2024, 5, 1, 10, 30, 0, 0, time.UTC), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(commit.Version, commit.Timestamp)

	_, err = manager.ActiveCommitAtTime(ctx, time.Date(2024, 5, 2, 0, 0, 0, 0, time.UTC), nil)
	fmt.Println(errors.Is(err, historymanager.ErrUnavailable), err)
	// Output:
	// 1 2024-05-01 10:00:00 +0000 UTC
	// true 2024-05-02T00:00:00.000Z is after the latest commit, version 2 at 2024-05-01T11:00:00.000Z
}

func ExampleManager_FirstCommitAtOrAfter() {
	manager := historymanager.New(orders(), nil)
	commit, err := manager.FirstCommitAtOrAfter(context.Background(), time.Date(2024, 5, 1, 10, 30, 0, 0, time.UTC))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(commit.Version)
	// Output: 2
}

func ExampleManager_History() {
	manager := historymanager.New(orders(), nil)
	for entry, err := range manager.History(context.Background(), &historymanager.HistoryOptions{Limit: 2, Totals: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d %s: %d rows, from %d\n", entry.Version, entry.Info.Operation, entry.Totals.Rows, entry.Previous.Rows)
	}
	// Output:
	// 2 DELETE: 20 rows, from 120
	// 1 WRITE: 120 rows, from 0
}

func ExampleManager_CommitTimes() {
	commits, err := historymanager.New(orders(), nil).CommitTimes(context.Background(), 1, 2)
	if err != nil {
		log.Fatal(err)
	}
	for _, commit := range commits {
		fmt.Println(commit.Version, commit.Timestamp.Format(time.Kitchen))
	}
	// Output:
	// 1 10:00AM
	// 2 11:00AM
}
