package s3store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/internal/web"
)

// request is one call of the S3 API. An empty key addresses the bucket.
type request struct {
	method, key string
	query       url.Values
	header      http.Header
	body        []byte
}

// send returns a successful reply, or an error that says what the failure means.
func (d *driver) send(ctx context.Context, r request) (*http.Response, error) {
	for moved := false; ; moved = true {
		c, err := d.connect(ctx)
		if err != nil {
			return nil, err
		}
		req, err := d.build(ctx, c, r)
		if err != nil {
			return nil, err
		}
		resp, err := c.transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode < 300 {
			d.bucketSeen.Store(true)
			return resp, nil
		}
		if resp.StatusCode == http.StatusPreconditionFailed && c.params.Endpoint != nil {
			// MinIO drops this connection unannounced, which would leave the
			// next write on it in doubt. Closing the body unread retires it.
			_ = resp.Body.Close()
		}
		refusal := readRefusal(resp)
		if c.regionGiven || moved || !refusal.movedFrom(c.region) {
			return nil, d.explain(refusal, c.region)
		}
		// Nobody named a region, so the bucket's own is the one meant.
		if c, err = c.inRegion(ctx, refusal.Region); err != nil {
			return nil, &logstore.RequestError{Err: err, Rejected: true}
		}
		d.client.Store(c)
	}
}

func (d *driver) build(ctx context.Context, c *client, r request) (*http.Request, error) {
	u := c.root
	if r.key != "" || u.Path == "" {
		u.Path += "/" + r.key
	}
	u.RawPath = web.Escape(u.Path, true)
	u.RawQuery = r.query.Encode()
	req := (&http.Request{Method: r.method, URL: &u, Header: r.header.Clone()}).WithContext(ctx)
	if req.Header == nil {
		req.Header = make(http.Header, 4)
	}
	req.Header.Set("User-Agent", "deltactl")
	if d.settings.Bool("AWS_REQUEST_PAYER") {
		req.Header.Set("X-Amz-Request-Payer", "requester")
	}
	if len(r.body) > 0 {
		req.ContentLength = int64(len(r.body))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.body)), nil }
		req.Body, _ = req.GetBody()
		// Batch deletes and buckets with object lock insist on a checksum.
		sum := md5.Sum(r.body)
		req.Header.Set("Content-Md5", base64.StdEncoding.EncodeToString(sum[:]))
	}
	if c.credentials == nil {
		return req, nil
	}
	credentials, err := c.retrieve(ctx)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(r.body)
	hash := hex.EncodeToString(sum[:])
	req.Header.Set("X-Amz-Content-Sha256", hash)
	return req, d.signer.SignHTTP(ctx, credentials, req, hash, "s3", c.region, time.Now())
}

// call is send for a request whose reply is an XML document, or nothing if
// reply is nil.
func (d *driver) call(ctx context.Context, r request, reply any) error {
	resp, err := d.send(ctx, r)
	if err != nil {
		return err
	}
	if reply == nil {
		web.Discard(resp)
		return nil
	}
	var body bytes.Buffer
	if err := web.ReadReply(resp, &body); err != nil {
		return err
	}
	if err := xml.Unmarshal(body.Bytes(), reply); err != nil {
		// S3 reports a late failure in the body of a successful reply.
		if late := (refusal{status: http.StatusInternalServerError}); xml.Unmarshal(body.Bytes(), &late) == nil && late.Code != "" {
			return d.explain(&late, "")
		}
		return notS3(err)
	}
	return nil
}

func notS3(cause error) error {
	return errs.WithHint(fmt.Errorf("the reply is not one of S3's: %s", web.OneLine(cause.Error())), "check AWS_ENDPOINT_URL")
}

// refusal is S3's description of a failure.
type refusal struct {
	status                int
	Code, Message, Region string
}

func (r *refusal) Error() string { return web.Describe(r.status, r.Code, r.Message).Error() }

func readRefusal(resp *http.Response) *refusal {
	r := &refusal{status: resp.StatusCode}
	_ = xml.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(r) // a proxy's error page has only a status
	web.Discard(resp)
	r.Region = cmp.Or(resp.Header.Get("X-Amz-Bucket-Region"), r.Region)
	return r
}

func (r *refusal) movedFrom(region string) bool {
	return r.Region != "" && r.Region != region && r.status <= http.StatusBadRequest
}

// hasStatus reports whether err is a refusal with that status.
func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

func (d *driver) explain(r *refusal, region string) error {
	err := web.StatusError(r.status, r)
	switch {
	case r.Code == "NoSuchKey":
		d.bucketSeen.Store(true)
		return logstore.ErrNotExist
	case r.Code == "NoSuchBucket":
		err.Err = errs.WithHint(errs.New(errs.ErrNotFound, "there is no bucket %s", d.bucket), "check its name, and AWS_ENDPOINT_URL")
	case r.movedFrom(region):
		err.Err = fmt.Errorf("bucket %s is in region %s, not %s", d.bucket, web.OneLine(r.Region), region)
		err.Err = errs.WithHint(err.Err, "set AWS_REGION=%s", web.OneLine(r.Region))
	case r.Code == "SlowDown":
		err.Temporary, err.SlowDown = true, true
	case r.status == http.StatusConflict, r.Code == "RequestTimeout", r.Code == "BadDigest", r.Code == "IncompleteBody":
		// A 409 means that another write to the key was under way. That one may fail too.
		err.Temporary = true
	case r.status == http.StatusForbidden, r.Code == "ExpiredToken", r.Code == "InvalidToken":
		err.Err = errs.WithHint(r, "check the credentials (AWS_PROFILE, AWS_ACCESS_KEY_ID) and their permissions on the bucket")
	}
	return err
}
