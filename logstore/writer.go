package logstore

import (
	"context"
	"errors"
	"io/fs"
	"slices"
)

// Writer streams one object, which becomes visible whole on Close. It holds at
// most one part in memory, and is not safe for concurrent use.
type Writer struct {
	ctx       context.Context
	store     *Store
	key, full string
	buf       []byte
	upload    Upload // nil until the object outgrows one part
	parts     int
	err       error // fs.ErrClosed after success
}

// NewWriter starts an object that will replace any other at key. The caller
// must Close or Abort it.
func (s *Store) NewWriter(ctx context.Context, key string) (*Writer, error) {
	full, err := s.fullKey(key)
	if err != nil {
		return nil, err
	}
	return &Writer{ctx: ctx, store: s, key: key, full: full}, nil
}

// Write adds bytes to the object. An error aborts it.
func (w *Writer) Write(p []byte) (int, error) {
	size, written := int(w.store.traits.PartSize), 0
	for w.err == nil && len(p) > 0 {
		switch {
		case len(w.buf) == size:
			w.sendPart(w.buf)
			w.buf = w.buf[:0]
		case len(w.buf) == 0 && len(p) > size:
			if w.sendPart(p[:size]); w.err == nil {
				p, written = p[size:], written+size
			}
		default:
			n := min(len(p), size-len(w.buf))
			if n > cap(w.buf)-len(w.buf) {
				w.buf = slices.Grow(w.buf, min(max(n, len(w.buf)), size-len(w.buf)))
			}
			w.buf = append(w.buf, p[:n]...)
			p, written = p[n:], written+n
		}
	}
	return written, w.err
}

func (w *Writer) sendPart(data []byte) {
	err := w.store.retry(w.ctx, func() error {
		if w.upload == nil {
			upload, err := w.store.driver.NewUpload(w.ctx, w.full)
			if err != nil {
				return err
			}
			w.upload = upload
		}
		return w.upload.Part(w.ctx, w.parts, data)
	})
	w.parts++
	if err != nil {
		w.abort(err)
	}
}

// Close makes the object durable and visible. A second call returns the same.
func (w *Writer) Close() error {
	if errors.Is(w.err, fs.ErrClosed) {
		return nil
	}
	if w.err != nil {
		return w.err
	}
	err := w.store.retry(w.ctx, func() error {
		if w.upload == nil {
			return w.store.driver.Put(w.ctx, w.full, w.buf)
		}
		return w.upload.Complete(w.ctx, w.parts, w.buf)
	})
	if err != nil {
		w.abort(err)
		return w.err
	}
	w.buf, w.err = nil, fs.ErrClosed
	return nil
}

// Abort discards the object. After Close it does nothing, so it can be deferred.
func (w *Writer) Abort() {
	if w.err == nil {
		w.abort(errors.New("the write was aborted"))
	}
}

func (w *Writer) abort(cause error) {
	w.buf, w.err = nil, w.store.failed("write", w.key, cause)
	if w.upload == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), graceTime)
	defer cancel()
	if err := w.upload.Abort(ctx); err != nil {
		w.store.opts.Logger.WarnContext(ctx, "an unfinished upload was left behind", "error", w.store.failed("abort", w.key, err))
	}
}
