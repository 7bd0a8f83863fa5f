package azurestore

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/deltactl/deltactl/logstore"
)

// CopyFrom is Copy Blob within one account, where the request's own credentials
// also open the source. The service may finish it after replying.
func (d *driver) CopyFrom(ctx context.Context, key string, src logstore.Driver, srcKey string) error {
	source, ok := src.(*driver)
	if !ok || source.account != d.account || hostOf(source.client.URL()) != hostOf(d.client.URL()) {
		return errors.ErrUnsupported
	}
	target := d.client.NewBlobClient(key)
	started, err := target.StartCopyFromURL(ctx, source.client.NewBlobClient(srcKey).URL(), nil)
	status := started.CopyStatus
	for err == nil && status != nil && *status == blob.CopyStatusTypePending {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
		var properties blob.GetPropertiesResponse
		properties, err = target.GetProperties(ctx, nil)
		status = properties.CopyStatus
	}
	if err == nil && (status == nil || *status != blob.CopyStatusTypeSuccess) {
		return errors.New("the server's copy failed")
	}
	return d.explain(err)
}

func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Host
	}
	return address
}
