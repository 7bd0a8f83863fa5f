package logstore

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// replacedMidway breaks its first body after two bytes, and replaces the object.
type replacedMidway struct {
	Memory
	broken bool
}

func (d *replacedMidway) Get(ctx context.Context, key string, off, n int64) (Body, error) {
	body, err := d.Memory.Get(ctx, key, off, n)
	if err != nil || d.broken {
		return body, err
	}
	d.broken = true
	reset := iotest.ErrReader(&RequestError{Err: io.ErrUnexpectedEOF, Temporary: true})
	body.ReadCloser = io.NopCloser(io.MultiReader(strings.NewReader("ol"), reset))
	return body, d.Put(ctx, key, []byte("new content"))
}

func TestABrokenReadOfAReplacedObjectStartsAgain(t *testing.T) {
	store := New("mem://replaced", new(replacedMidway), &Options{RetryDelay: time.Nanosecond})
	if err := store.Put(t.Context(), "key", []byte("old content")); err != nil {
		t.Fatal(err)
	}
	if data, err := store.Read(t.Context(), "key"); err != nil || string(data) != "new content" {
		t.Fatalf("read %q, %v", data, err)
	}
}
