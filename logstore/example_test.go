package logstore_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/deltactl/deltactl/logstore"
)

func Example() {
	ctx := context.Background()
	store, err := logstore.Open(ctx, "mem://example/orders", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, writer := range []string{"first", "second"} {
		err := store.PutIfAbsent(ctx, "_delta_log/00000000000000000000.json", []byte(writer))
		fmt.Println(writer, "lost:", errors.Is(err, logstore.ErrExist))
	}
	for obj, err := range store.List(ctx, &logstore.ListOptions{Prefix: "_delta_log/"}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(obj.Key, obj.Size)
	}
	// Output:
	// first lost: false
	// second lost: true
	// _delta_log/00000000000000000000.json 5
}
