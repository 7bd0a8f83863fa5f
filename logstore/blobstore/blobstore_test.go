package blobstore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/memblob"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/blobstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(_ *testing.T, maxKeys int) *logstore.Store {
		bucket := blob.PrefixedBucket(memblob.OpenBucket(nil), "warehouse/")
		return blobstore.New("mem://lake/warehouse", bucket, &logstore.Options{MaxKeysPerList: maxKeys}).Sub("orders")
	})
}

func TestBucketWithoutAtomicCreateIsReadOnly(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{NoTempDir: true})
	if err == nil {
		err = bucket.WriteAll(ctx, "a", []byte("kept"), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	store := blobstore.New("file://"+dir, bucket, nil)
	_, deleteErr := store.Delete(ctx, []string{"a"})
	for _, err := range []error{store.PutIfAbsent(ctx, "b", nil), store.Put(ctx, "a", nil), deleteErr} {
		if !errors.Is(err, errs.ErrUnsupported) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	if got, err := store.Read(ctx, "a"); string(got) != "kept" {
		t.Errorf("read %q, %v", got, err)
	}
}

func ExampleNew() {
	ctx := context.Background()
	bucket := memblob.OpenBucket(nil)
	if err := bucket.WriteAll(ctx, "orders/_delta_log/_last_checkpoint", []byte(`{"version":10}`), nil); err != nil {
		log.Fatal(err)
	}
	store := blobstore.New("mem://lake", bucket, nil).Sub("orders")
	data, err := store.Read(ctx, "_delta_log/_last_checkpoint")
	fmt.Println(store.URL(), string(data), err)
	// Output: mem://lake/orders {"version":10} <nil>
}
