package deltaio

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/zeebo/xxh3"

	"github.com/deltactl/deltactl/deltalog"
)

func init() {
	register.DoFn1x3[beam.X, int64, []byte, error](&shardFn{})
	register.DoFn3x2[context.Context, int64, func(*[]byte) bool, stagedShard, error](&stageFn{})
	register.Iter1[[]byte]()
}

// shardFn encodes a row, and keys it by its shard. The shard depends only on the
// row: a runner that recomputes part of a shuffle must put each row where it did
// before, or some would be doubled and others lost.
type shardFn struct {
	Row    beam.EncodedType
	Shards int

	encoder beam.ElementEncoder
	buffer  bytes.Buffer
}

func (f *shardFn) Setup() { f.encoder = beam.NewElementEncoder(f.Row.T) }

func (f *shardFn) ProcessElement(row beam.X) (int64, []byte, error) {
	f.buffer.Reset()
	if err := f.encoder.Encode(row, &f.buffer); err != nil {
		return 0, nil, err
	}
	encoded := bytes.Clone(f.buffer.Bytes())
	return int64(xxh3.Hash(encoded) % uint64(f.Shards)), encoded, nil
}

// stagedShard is the outcome of one attempt at a shard. Each attempt writes the
// same rows under new file names.
type stagedShard struct {
	Shard int64
	// Files is a deltalog.StagedFiles, as JSON.
	Files []byte
}

// stageFn writes the rows of one shard to files.
type stageFn struct {
	Row          beam.EncodedType
	Spec         *deltalog.WriteSpec
	MemoryBudget int64

	handle handle
}

func (f *stageFn) ProcessElement(ctx context.Context, shard int64, next func(*[]byte) bool) (stagedShard, error) {
	files, err := f.stage(ctx, next)
	if bad, ok := errors.AsType[*deltalog.RowError](err); ok && bad.Err != nil {
		// The row's position in a shuffled batch would only mislead.
		err = withoutPosition(bad)
	}
	return stagedShard{Shard: shard, Files: files}, forRunner(f.Spec.URL(), err)
}

func withoutPosition(bad *deltalog.RowError) error {
	if bad.Column != "" {
		return fmt.Errorf("a row is refused: column %s: %w", bad.Column, bad.Err)
	}
	return fmt.Errorf("a row is refused: %w", bad.Err)
}

func (f *stageFn) stage(ctx context.Context, next func(*[]byte) bool) ([]byte, error) {
	rows, err := rowTypeOf(f.Row.T)
	if err != nil {
		return nil, err
	}
	table, err := f.handle.get(ctx, f.Spec.URL())
	if err != nil {
		return nil, err
	}
	stager, err := table.Stage(ctx, f.Spec, &deltalog.StageOptions{MemoryBudget: f.MemoryBudget})
	if err != nil {
		return nil, err
	}
	defer func() { _ = stager.Abort(ctx) }() // what it cannot delete, vacuum will
	decoder := beam.NewElementDecoder(f.Row.T)
	err = rows.write(ctx, stager, func(yield func(any, error) bool) {
		var encoded []byte
		for next(&encoded) {
			if !yield(decoder.Decode(bytes.NewReader(encoded))) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	files, err := stager.Close(ctx)
	if err != nil {
		return nil, err
	}
	return files.MarshalJSON()
}

func (f *stageFn) Teardown() error { return f.handle.close() }
