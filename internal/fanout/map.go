package fanout

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// Map yields fn(0) to fn(n-1) in order, computed by up to workers
// goroutines that run at most ahead results in front of the consumer. The first
// error, in order, ends the sequence. No goroutine outlives it.
func Map[T any](ctx context.Context, workers, ahead, n int, fn func(ctx context.Context, i int) (T, error)) iter.Seq2[T, error] {
	type result struct {
		value T
		err   error
	}
	return func(yield func(T, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		slots := make([]chan result, max(min(max(ahead, workers), n), 1))
		for i := range slots {
			slots[i] = make(chan result, 1)
		}
		taken := make(chan struct{}, len(slots))
		var next atomic.Int64
		for range min(max(workers, 1), n) {
			running.Go(func() {
				for ctx.Err() == nil {
					select {
					case taken <- struct{}{}:
					case <-ctx.Done():
						return
					}
					i := int(next.Add(1) - 1)
					if i >= n {
						return
					}
					value, err := fn(ctx, i)
					slots[i%len(slots)] <- result{value, err}
				}
			})
		}
		for i := range n {
			var r result
			select {
			case r = <-slots[i%len(slots)]:
				<-taken
			case <-ctx.Done():
				r.err = ctx.Err()
			}
			if !yield(r.value, r.err) || r.err != nil {
				return
			}
		}
	}
}
