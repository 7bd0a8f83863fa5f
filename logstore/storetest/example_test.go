package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

func ExampleRun() {
	// The body of a test of your own driver, for which Memory stands here.
	_ = func(t *testing.T) {
		storetest.Run(t, func(_ *testing.T, maxKeysPerList int) *logstore.Store {
			return logstore.New("mine://lake", new(logstore.Memory), &logstore.Options{MaxKeysPerList: maxKeysPerList})
		})
	}
}

func ExampleNewCounter() {
	ctx := context.Background()
	counter := storetest.NewCounter(logstore.New("mem://lake", new(logstore.Memory), nil))
	if err := counter.Put(ctx, "key", []byte("0123456789")); err != nil {
		log.Fatal(err)
	}
	if _, err := counter.ReadRange(ctx, "key", 2, 4); err != nil {
		log.Fatal(err)
	}
	fmt.Println(counter.Requests(), "requests,", counter.Bytes(storetest.OpGet), "bytes read")
	// Output: 2 requests, 4 bytes read
}

func ExampleNewFaults() {
	ctx := context.Background()
	faults := storetest.NewFaults(logstore.New("mem://lake", new(logstore.Memory), nil))
	faults.LoseReply(1)
	err := faults.Put(ctx, "key", []byte("stored anyway"))
	fmt.Println(errors.Is(err, storetest.ErrInjected))
	data, err := faults.Read(ctx, "key")
	fmt.Println(string(data), err)
	// Output:
	// true
	// stored anyway <nil>
}
