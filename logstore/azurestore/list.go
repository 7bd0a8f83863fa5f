package azurestore

import (
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/deltactl/deltactl/logstore"
)

func (d *driver) List(ctx context.Context, req logstore.ListRequest) (logstore.Page, error) {
	var marker *string
	if token, ok := req.Cursor.(string); ok {
		marker = &token
	}
	prefix, limit := new(narrowPrefix(req)), new(int32(min(req.MaxKeys, 5000)))
	include := container.ListBlobsInclude{Metadata: true}
	var (
		page  logstore.Page
		items []*container.BlobItem
	)
	if req.Recursive {
		options := &container.ListBlobsFlatOptions{Prefix: prefix, MaxResults: limit, Marker: marker, Include: include}
		reply, err := d.client.NewListBlobsFlatPager(options).NextPage(ctx)
		if err != nil || reply.Segment == nil {
			return page, d.explainListing(err)
		}
		items, marker = reply.Segment.BlobItems, reply.NextMarker
	} else {
		options := &container.ListBlobsHierarchyOptions{Prefix: prefix, MaxResults: limit, Marker: marker, Include: include}
		reply, err := d.client.NewListBlobsHierarchyPager("/", options).NextPage(ctx)
		if err != nil || reply.Segment == nil {
			return page, d.explainListing(err)
		}
		items, marker = reply.Segment.BlobItems, reply.NextMarker
		for _, folder := range reply.Segment.BlobPrefixes {
			if folder.Name != nil {
				page.Folders = append(page.Folders, *folder.Name)
			}
		}
	}
	for _, item := range items {
		if item.Name == nil || item.Properties == nil {
			return page, d.explainListing(nil)
		}
		if req.Recursive && req.EndBefore != "" && *item.Name >= req.EndBefore {
			if endsRange(*item.Name, req.EndBefore, len(*prefix)) {
				return page, nil
			}
			continue
		}
		if isFolder(item.Metadata) {
			continue
		}
		obj, err := describe(*item.Name, item.Properties.ContentLength, item.Properties.LastModified, item.Properties.ETag)
		if err != nil {
			return page, err
		}
		page.Objects = append(page.Objects, obj)
	}
	if marker != nil && *marker != "" {
		page.Next = *marker
	}
	return page, nil
}

// endsRange reports whether a key that has reached a bound can be followed by no
// key below it. A hierarchical namespace sorts the slash first, so "a/b" comes
// before "a-b". All keys are alike in their first shared bytes.
func endsRange(key, bound string, shared int) bool {
	for i := shared; i < min(len(key), len(bound)); i++ {
		if key[i] == '/' {
			return false
		}
		if key[i] != bound[i] {
			break
		}
	}
	return true
}

// explainListing is explain, where a nil error means a malformed reply.
func (d *driver) explainListing(err error) error {
	if err = d.explain(err); err == nil || errors.Is(err, logstore.ErrNotExist) {
		return errors.New("the reply is not a listing of blobs")
	}
	return err
}

// narrowPrefix extends the prefix by what the two bounds have in common, which
// every key between them has too.
func narrowPrefix(req logstore.ListRequest) string {
	low, high, n := req.StartAfter, req.EndBefore, len(req.Prefix)
	if !strings.HasPrefix(low, req.Prefix) || !strings.HasPrefix(high, req.Prefix) {
		return req.Prefix
	}
	for n < min(len(low), len(high)) && low[n] == high[n] && low[n] != '/' && low[n] < 0x80 {
		n++
	}
	return low[:n]
}
