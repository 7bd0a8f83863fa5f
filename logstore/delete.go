package logstore

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Delete removes objects, in batches and in no particular order. It returns the
// keys that are known to be gone, even with an error; a missing object counts
// as gone. On local disk it removes the folders that it empties, and refuses a
// key that leads out of the root through a symbolic link.
func (s *Store) Delete(ctx context.Context, keys []string) (deleted []string, err error) {
	for _, key := range keys {
		if _, err := s.fullKey(key); err != nil {
			return nil, err
		}
	}
	batches := slices.Collect(slices.Chunk(keys, s.traits.DeleteBatch))
	gone := make([][]string, len(batches))
	var (
		group  errgroup.Group
		failed atomic.Bool // stops new batches; those in flight finish and are reported
	)
	// Servers count each key of a batch against their rate limit.
	group.SetLimit(min(s.traits.Concurrency, max(4000/s.traits.DeleteBatch, 1)))
	for i, batch := range batches {
		group.Go(func() error {
			if failed.Load() {
				return nil
			}
			err := s.retry(ctx, func() error {
				done, err := s.driver.Delete(ctx, s.prefix, batch)
				gone[i] = append(gone[i], done...)
				if err != nil {
					batch = slices.DeleteFunc(slices.Clone(batch), func(key string) bool { return slices.Contains(done, key) })
				}
				return err
			})
			if err != nil {
				failed.Store(true)
			}
			return s.failed("delete in", "", err)
		})
	}
	err = group.Wait()
	return slices.Concat(gone...), err
}
