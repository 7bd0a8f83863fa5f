package s3store

import (
	"bytes"
	"context"
	"encoding/xml"
	"net/http"
	"net/url"
	"strconv"

	"github.com/deltactl/deltactl/logstore"
)

// upload is a multipart upload.
type upload struct {
	driver  *driver
	key, id string
	parts   []part
	size    int64
	ending  bool // a request to complete it has been sent
}

type part struct {
	PartNumber int
	ETag       string
}

func (d *driver) NewUpload(ctx context.Context, key string) (logstore.Upload, error) {
	var reply struct {
		XMLName xml.Name `xml:"InitiateMultipartUploadResult"`
		ID      string   `xml:"UploadId"`
	}
	err := d.call(ctx, request{method: http.MethodPost, key: key, query: url.Values{"uploads": {""}}, header: d.createHeader()}, &reply)
	if err != nil {
		return nil, err
	}
	return &upload{driver: d, key: key, id: reply.ID}, nil
}

func (u *upload) Part(ctx context.Context, index int, data []byte) error {
	if index < len(u.parts) {
		return nil
	}
	query := url.Values{"uploadId": {u.id}, "partNumber": {strconv.Itoa(index + 1)}}
	header, err := u.driver.exchange(ctx, request{method: http.MethodPut, key: u.key, query: query, body: data}, new(bytes.Buffer))
	if err != nil {
		return err
	}
	u.parts = append(u.parts, part{index + 1, header.Get("Etag")})
	u.size += int64(len(data))
	return nil
}

func (u *upload) Complete(ctx context.Context, index int, data []byte) error {
	if err := u.Part(ctx, index, data); err != nil {
		return err
	}
	body, err := xml.Marshal(struct {
		XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ CompleteMultipartUpload"`
		Part    []part
	}{Part: u.parts})
	if err != nil {
		return err
	}
	var reply struct {
		XMLName xml.Name `xml:"CompleteMultipartUploadResult"`
	}
	err = u.driver.call(ctx, request{method: http.MethodPost, key: u.key, query: url.Values{"uploadId": {u.id}}, body: body}, &reply)
	if u.ending && hasStatus(err, http.StatusNotFound) {
		// An earlier request, whose reply was lost, may have ended the upload.
		if obj, statErr := u.driver.stat(ctx, u.key); statErr == nil && obj.Size == u.size {
			return nil
		}
	}
	u.ending = true
	return err
}

func (u *upload) Abort(ctx context.Context) error {
	return u.driver.call(ctx, request{method: http.MethodDelete, key: u.key, query: url.Values{"uploadId": {u.id}}}, nil)
}
