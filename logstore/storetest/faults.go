package storetest

import (
	"errors"
	"sync"

	"github.com/deltactl/deltactl/logstore"
)

// ErrInjected is the failure that Faults reports. The store does not retry it,
// except in PutIfAbsent, where it leaves the outcome in doubt: the store reads
// the key back and tries again.
var ErrInjected = errors.New("injected fault")

// Faults is a store whose requests fail on demand. Hand its Store field to the
// code under test. Calls are numbered from 1, since NewFaults or Reset.
type Faults struct {
	*logstore.Store
	mu            sync.Mutex
	calls         int
	before, after []func(Call) error
}

// NewFaults returns a store over s that has no faults yet.
func NewFaults(s *logstore.Store) *Faults {
	f := &Faults{}
	f.Store = intercept(s, f.around, func(Op, int) {})
	return f
}

func (f *Faults) around(call Call, do func() error) error {
	f.mu.Lock()
	f.calls++
	call.N = f.calls
	before, after := f.before, f.after
	f.mu.Unlock()
	for _, hook := range before {
		if err := hook(call); err != nil {
			return err
		}
	}
	result := do()
	for _, hook := range after {
		if err := hook(call); err != nil {
			return err
		}
	}
	return result
}

// Before runs hook ahead of each call, perhaps concurrently. If it returns an
// error, the call fails with it and has no effect. A hook may use the store
// underneath, to play another writer.
func (f *Faults) Before(hook func(Call) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before = append(f.before, hook)
}

// After runs hook once each call has had its effect. If it returns an error,
// the caller sees that in place of the result.
func (f *Faults) After(hook func(Call) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.after = append(f.after, hook)
}

// Fail makes call n fail without effect.
func (f *Faults) Fail(n int) { f.Before(failIf(func(c Call) bool { return c.N == n })) }

// FailFrom makes call n and all later ones fail without effect, like a crash.
func (f *Faults) FailFrom(n int) { f.Before(failIf(func(c Call) bool { return c.N >= n })) }

// LoseReply lets call n take effect and report failure.
func (f *Faults) LoseReply(n int) { f.After(failIf(func(c Call) bool { return c.N == n })) }

func failIf(match func(Call) bool) func(Call) error {
	return func(c Call) error {
		if match(c) {
			return ErrInjected
		}
		return nil
	}
}

// Count returns the number of calls so far.
func (f *Faults) Count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

// Reset removes every fault and hook, and numbers calls from 1 again.
func (f *Faults) Reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls, f.before, f.after = 0, nil, nil
}
