// Package storetest holds the suite that every logstore driver passes, and
// stores that count requests and inject faults, for testing code above them.
package storetest

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltactl/deltactl/logstore"
)

// Memory is an empty store in memory, whose modification times can be set.
type Memory struct {
	*logstore.Store
	t      testing.TB
	driver *logstore.Memory
}

var memories atomic.Int64

// NewMemory returns a store that lasts until the test ends. logstore.Open
// finds it by its URL. Unless opts says otherwise, it retries without delay.
func NewMemory(t testing.TB, opts *logstore.Options) *Memory {
	t.Helper()
	var o logstore.Options
	if opts != nil {
		o = *opts
	}
	if o.RetryDelay == 0 {
		o.RetryDelay = time.Nanosecond
	}
	store, err := logstore.Open(t.Context(), fmt.Sprintf("mem://storetest-%d", memories.Add(1)), &o)
	if err != nil {
		t.Fatal(err)
	}
	m := &Memory{t: t}
	m.Store = store.Wrap(func(d logstore.Driver) logstore.Driver {
		m.driver = d.(*logstore.Memory)
		return d
	})
	t.Cleanup(m.driver.Clear)
	return m
}

// SetModTime changes an object's modification time, or fails the test.
func (m *Memory) SetModTime(key string, modTime time.Time) {
	m.t.Helper()
	if err := m.driver.SetModTime(key, modTime); err != nil {
		m.t.Fatalf("set the time of %s: %v", key, err)
	}
}

// PutAt stores an object with a modification time, or fails the test.
func (m *Memory) PutAt(key string, data []byte, modTime time.Time) {
	m.t.Helper()
	if err := m.Put(m.t.Context(), key, data); err != nil {
		m.t.Fatal(err)
	}
	m.SetModTime(key, modTime)
}
