package fanout

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
)

func TestMapKeepsOrderAndItsBound(t *testing.T) {
	const ahead = 8
	var started atomic.Int64
	failure, next := errors.New("fails"), 0
	for i, err := range Map(t.Context(), 4, ahead, 1000, func(_ context.Context, i int) (int, error) {
		started.Add(1)
		if i >= 500 {
			return i, failure
		}
		return i, nil
	}) {
		if i != next || (err != nil) != (i == 500) || started.Load() > int64(i+1+ahead) {
			t.Fatalf("result %d is %d, %v, with %d started", next, i, err, started.Load())
		}
		next++
	}
	if next != 501 {
		t.Errorf("got %d results, want 501", next)
	}
}
