package s3store_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deltactl/deltactl/logstore"
	_ "github.com/deltactl/deltactl/logstore/s3store"
)

// This store commits beside Spark writers that use S3DynamoDBLogStore.
func Example() {
	ctx := context.Background()
	store, err := logstore.Open(ctx, "s3a://lake/orders", &logstore.Options{
		Config: map[string]string{"AWS_PROFILE": "prod", "DELTACTL_S3_COMMIT": "dynamodb"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	hint, err := store.Read(ctx, "_delta_log/_last_checkpoint")
	fmt.Println(string(hint), err)
}
