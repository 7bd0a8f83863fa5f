package s3store

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/deltactl/deltactl/logstore"
)

func (d *driver) List(ctx context.Context, req logstore.ListRequest) (logstore.Page, error) {
	if d.protocol == protocolDynamoDB && req.Cursor == nil {
		if folder, _, ok := splitLogKey(req.Prefix); ok {
			if err := d.recoverNewest(ctx, folder); err != nil {
				return logstore.Page{}, err
			}
		}
	}
	return d.list(ctx, req)
}

var listBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (d *driver) list(ctx context.Context, req logstore.ListRequest) (logstore.Page, error) {
	query := url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {req.Prefix}, "max-keys": {strconv.Itoa(min(req.MaxKeys, 1000))}}
	if !req.Recursive {
		query.Set("delimiter", "/")
	}
	if token, ok := req.Cursor.(string); ok {
		query.Set("continuation-token", token)
	} else if req.StartAfter != "" {
		query.Set("start-after", req.StartAfter)
	}
	buf := listBuffers.Get().(*bytes.Buffer)
	defer listBuffers.Put(buf)
	buf.Reset()
	_, err := d.exchange(ctx, request{method: http.MethodGet, query: query}, buf)
	if errors.Is(err, logstore.ErrNotExist) {
		err = notS3(errors.New("it takes a listing for a missing object"))
	}
	if err != nil {
		return logstore.Page{}, err
	}
	found, ok := scanListing(buf.Bytes())
	if !ok {
		if found, err = decodeListing(buf.Bytes()); err != nil {
			return logstore.Page{}, notS3(err)
		}
	}
	return found.page()
}

// listing is a reply to ListObjectsV2, with its keys as they were sent.
type listing struct {
	objects []logstore.Object
	listingRest
}

// listingRest is all of a listing but its objects.
type listingRest struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	CommonPrefixes        []struct{ Prefix string }
	EncodingType          string
	IsTruncated           bool
	NextContinuationToken string
	Contents              []struct {
		Key, ETag    string
		Size         int64
		LastModified time.Time
	}
}

// decodeListing reads any listing, slowly.
func decodeListing(data []byte) (listing, error) {
	var l listing
	if err := xml.Unmarshal(data, &l.listingRest); err != nil {
		return listing{}, err
	}
	for _, c := range l.Contents {
		if c.Key == "" || c.LastModified.IsZero() {
			return listing{}, errors.New("a listed object lacks its key or time")
		}
		l.objects = append(l.objects, logstore.Object{Key: c.Key, Size: c.Size, ModTime: c.LastModified.UTC(), ETag: strings.Trim(c.ETag, `"`)})
	}
	l.Contents = nil
	return l, nil
}

func (l listing) page() (logstore.Page, error) {
	page := logstore.Page{Objects: l.objects}
	if l.IsTruncated {
		if l.NextContinuationToken == "" {
			return logstore.Page{}, notS3(errors.New("the listing is cut short and cannot be continued"))
		}
		page.Next = l.NextContinuationToken
	}
	for _, common := range l.CommonPrefixes {
		page.Folders = append(page.Folders, common.Prefix)
	}
	if l.EncodingType != "url" {
		return page, nil
	}
	var failure error
	decode := func(key *string) {
		if strings.IndexByte(*key, '%') >= 0 || strings.IndexByte(*key, '+') >= 0 {
			var err error
			if *key, err = url.QueryUnescape(*key); err != nil {
				failure = notS3(err)
			}
		}
	}
	for i := range page.Objects {
		decode(&page.Objects[i].Key)
	}
	for i := range page.Folders {
		decode(&page.Folders[i])
	}
	return page, failure
}
