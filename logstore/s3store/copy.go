package s3store

import (
	"context"
	"encoding/xml"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/internal/web"
)

// CopyFrom is CopyObject, which S3 refuses above 5 GB.
func (d *driver) CopyFrom(ctx context.Context, key string, src logstore.Driver, srcKey string) error {
	source, ok := src.(*driver)
	if !ok {
		return errors.ErrUnsupported
	}
	here, err := d.connect(ctx)
	if err != nil {
		return err
	}
	// Another server's bucket of the same name is another bucket.
	if there, err := source.connect(ctx); err != nil || aws.ToString(there.params.Endpoint) != aws.ToString(here.params.Endpoint) {
		return errors.ErrUnsupported
	}
	header := d.createHeader()
	header.Set("X-Amz-Copy-Source", web.Escape("/"+source.bucket+"/"+srcKey, true))
	var reply struct {
		XMLName xml.Name `xml:"CopyObjectResult"`
	}
	return d.call(ctx, request{method: http.MethodPut, key: key, header: header}, &reply)
}
