package storetest

import (
	"slices"
	"sync"

	"github.com/deltactl/deltactl/logstore"
)

// Counter is a store that records its requests. Hand its Store field to the
// code under test.
type Counter struct {
	*logstore.Store
	mu    sync.Mutex
	calls []Call
	moved map[Op]int64
}

// NewCounter counts the requests that reach s through the result.
func NewCounter(s *logstore.Store) *Counter {
	c := &Counter{moved: map[Op]int64{}}
	c.Store = intercept(s, func(call Call, do func() error) error {
		c.mu.Lock()
		call.N = len(c.calls) + 1
		c.calls = append(c.calls, call)
		c.mu.Unlock()
		return do()
	}, func(op Op, n int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.moved[op] += int64(n)
	})
	return c
}

// Calls returns the requests of the given kinds, or of every kind, in order.
func (c *Counter) Calls(ops ...Op) []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.calls), func(call Call) bool {
		return len(ops) > 0 && !slices.Contains(ops, call.Op)
	})
}

// Requests counts the requests of the given kinds, or of every kind.
func (c *Counter) Requests(ops ...Op) int { return len(c.Calls(ops...)) }

// Bytes counts the object bytes read or written by requests of the given
// kinds, or of every kind.
func (c *Counter) Bytes(ops ...Op) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	var total int64
	for op, n := range c.moved {
		if op != OpList && (len(ops) == 0 || slices.Contains(ops, op)) {
			total += n
		}
	}
	return total
}

// KeysListed counts the keys and folders on all pages.
func (c *Counter) KeysListed() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int(c.moved[OpList])
}

// Reset forgets everything counted.
func (c *Counter) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = nil
	clear(c.moved)
}
