package storetest

import (
	"context"
	"io"
	"net/url"
	"strings"

	"github.com/deltactl/deltactl/logstore"
)

// Op is a kind of request.
type Op string

// The kinds of request. An object from a Writer is one OpPut, which follows an
// OpPart for each part but the last.
const (
	OpGet         Op = "get"
	OpStat        Op = "stat"
	OpList        Op = "list"
	OpPut         Op = "put"
	OpPutIfAbsent Op = "putIfAbsent"
	OpPart        Op = "part"
	OpDelete      Op = "delete"
)

// Call is one request to a driver.
type Call struct {
	// N numbers the calls from 1.
	N int
	// Op is the kind of request.
	Op Op
	// Key is relative to the store's root. It is a listing's prefix, and a
	// deletion's first key.
	Key string
	// StartAfter is a listing's lower bound.
	StartAfter string
	// Keys are all the keys of a deletion.
	Keys []string

	_ struct{}
}

// interceptor passes each request of a driver through around.
type interceptor struct {
	logstore.Driver
	root   string
	around func(call Call, do func() error) error
	moved  func(op Op, n int) // bytes, or keys listed
}

func intercept(s *logstore.Store, around func(Call, func() error) error, moved func(Op, int)) *logstore.Store {
	_, rest, _ := strings.Cut(s.URL(), "://")
	_, root, _ := strings.Cut(rest, "/")
	if decoded, err := url.PathUnescape(root); err == nil {
		root = decoded
	}
	return s.Wrap(func(d logstore.Driver) logstore.Driver {
		return &interceptor{Driver: d, root: root + "/", around: around, moved: moved}
	})
}

func (d *interceptor) call(op Op, key string) Call {
	return Call{Op: op, Key: strings.TrimPrefix(key, d.root)}
}

func (d *interceptor) Get(ctx context.Context, key string, off, n int64) (body logstore.Body, err error) {
	err = d.around(d.call(OpGet, key), func() (err error) {
		body, err = d.Driver.Get(ctx, key, off, n)
		return err
	})
	if err != nil {
		if body.ReadCloser != nil {
			_ = body.Close()
		}
		return logstore.Body{}, err
	}
	body.ReadCloser = &meteredBody{body.ReadCloser, d.moved}
	return body, nil
}

func (d *interceptor) Stat(ctx context.Context, key string) (obj logstore.Object, err error) {
	err = d.around(d.call(OpStat, key), func() (err error) {
		obj, err = d.Driver.Stat(ctx, key)
		return err
	})
	return obj, err
}

func (d *interceptor) List(ctx context.Context, req logstore.ListRequest) (page logstore.Page, err error) {
	call := d.call(OpList, req.Prefix)
	call.StartAfter = strings.TrimPrefix(req.StartAfter, d.root)
	err = d.around(call, func() (err error) {
		page, err = d.Driver.List(ctx, req)
		d.moved(OpList, len(page.Objects)+len(page.Folders))
		return err
	})
	return page, err
}

func (d *interceptor) write(op Op, key string, data []byte, do func() error) error {
	return d.around(d.call(op, key), func() error {
		d.moved(op, len(data))
		return do()
	})
}

func (d *interceptor) Put(ctx context.Context, key string, data []byte) error {
	return d.write(OpPut, key, data, func() error { return d.Driver.Put(ctx, key, data) })
}

func (d *interceptor) PutIfAbsent(ctx context.Context, key string, data []byte) error {
	return d.write(OpPutIfAbsent, key, data, func() error { return d.Driver.PutIfAbsent(ctx, key, data) })
}

func (d *interceptor) NewUpload(ctx context.Context, key string) (logstore.Upload, error) {
	upload, err := d.Driver.NewUpload(ctx, key)
	if err != nil {
		return nil, err
	}
	return &interceptedUpload{upload, d, key}, nil
}

func (d *interceptor) Delete(ctx context.Context, folder string, keys []string) (gone []string, err error) {
	call := Call{Op: OpDelete}
	for _, key := range keys {
		call.Keys = append(call.Keys, strings.TrimPrefix(folder+key, d.root))
		call.Key = call.Keys[0]
	}
	var own error
	err = d.around(call, func() error {
		gone, own = d.Driver.Delete(ctx, folder, keys)
		return own
	})
	if err != nil && own == nil {
		return nil, err // the reply was lost
	}
	return gone, err
}

type interceptedUpload struct {
	logstore.Upload
	driver *interceptor
	key    string
}

func (u *interceptedUpload) Part(ctx context.Context, index int, data []byte) error {
	return u.driver.write(OpPart, u.key, data, func() error { return u.Upload.Part(ctx, index, data) })
}

func (u *interceptedUpload) Complete(ctx context.Context, index int, data []byte) error {
	return u.driver.write(OpPut, u.key, data, func() error { return u.Upload.Complete(ctx, index, data) })
}

type meteredBody struct {
	io.ReadCloser
	moved func(Op, int)
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.moved(OpGet, n)
	return n, err
}
