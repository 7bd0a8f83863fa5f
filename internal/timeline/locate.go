package timeline

import (
	"context"
	"sync"
	"time"

	"github.com/deltactl/deltactl/internal/logfile"
	"github.com/deltactl/deltactl/internal/tabledef"
	"github.com/deltactl/deltactl/logstore"
)

// Locate is Resolve for a caller that has not loaded the latest version. It
// loads the segment, and calls open, on the caller's goroutine, for its
// definition.
//
// That takes several round trips, so on a remote store the search starts
// meanwhile, on a guess at the table's clock. What it learns is used only where
// the definition confirms the guess.
func Locate(ctx context.Context, store *logstore.Store, t time.Time, opts Options, open func(*logfile.Segment) (*tabledef.Def, error)) (Result, error) {
	if err := opts.check(); err != nil {
		return Result{}, err
	}
	var ahead sync.WaitGroup
	defer ahead.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	s := newSearch(store, t, opts)
	hint := sync.OnceValues(func() (int64, error) { return logfile.ReadHint(ctx, store) })
	if store.ListsFromKey() {
		ahead.Go(func() { s.anticipate(ctx, hint) })
	}
	from, err := hint()
	if err != nil {
		return Result{}, err
	}
	latest, err := logfile.LoadLatest(ctx, store, from)
	if err != nil {
		return Result{}, err
	}
	def, err := open(latest)
	if err != nil {
		return Result{}, err
	}
	ahead.Wait()
	return s.resolve(ctx, latest, def)
}

// anticipate searches by whichever clock the last checkpoint's commit suggests.
// It drops errors, which the search proper meets again if they matter.
func (s *search) anticipate(ctx context.Context, hint func() (int64, error)) {
	if s.list(ctx) != nil {
		return
	}
	last, err := hint()
	if err != nil {
		return
	}
	inCommit := sync.OnceValue(func() bool {
		_, err := readInCommitTime(ctx, s.store, last)
		return err == nil
	})
	go inCommit() // the calls below wait for it

	scanning, stop := context.WithCancel(ctx)
	defer stop()
	b, err := s.scan(scanning, s.listing, func(from, width int64) int64 {
		ceiling := s.ceiling(scanning, from, last, width)
		if inCommit() {
			stop()
		}
		return ceiling
	})
	if err == nil {
		s.scanned = &b
	}
	if inCommit() {
		_, _ = s.byCommitTime(ctx, 0, last)
	}
}
