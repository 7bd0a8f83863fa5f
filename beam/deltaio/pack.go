package deltaio

import (
	"bytes"
	"context"
	"fmt"
	"iter"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"

	"github.com/deltactl/deltactl/deltalog"
)

func init() {
	register.Function2x1(unpackTasks)
	register.DoFn2x2[context.Context, string, []byte, error](&fetchPackFn{})
	register.Emitter1[[]byte]()
}

// packBytes is the size of a pack before it is compressed.
const packBytes = 4 << 20

// spread returns tasks as a PCollection of JSON that is spread over the workers.
// They travel in the pipeline's graph, or through the folder at planURL.
func spread(ctx context.Context, s beam.Scope, tasks iter.Seq2[*deltalog.Task, error], planURL string) (beam.PCollection, error) {
	var packs beam.PCollection
	if planURL == "" {
		var list [][]byte
		err := packTasks(tasks, func(pack []byte) error {
			list = append(list, pack)
			return nil
		})
		if err != nil {
			return packs, err
		}
		packs = beam.CreateList(s, list)
	} else {
		url, keys, err := storePacks(ctx, tasks, planURL)
		if err != nil {
			return packs, err
		}
		packs = beam.ParDo(s, &fetchPackFn{URL: url}, beam.Reshuffle(s, beam.CreateList(s, keys)))
	}
	// Without the reshuffle, whoever unpacked the tasks would run them all.
	return beam.Reshuffle(s, beam.ParDo(s, unpackTasks, packs)), nil
}

func storePacks(ctx context.Context, tasks iter.Seq2[*deltalog.Task, error], uri string) (url string, keys []string, err error) {
	folder, err := open(ctx, uri) // no table, but opened with the same settings
	if err != nil {
		return "", nil, err
	}
	defer folder.Close()
	id := uuid.NewString()
	err = packTasks(tasks, func(pack []byte) error {
		key := fmt.Sprintf("deltaio-%s/%d.jsonl.zst", id, len(keys))
		keys = append(keys, key)
		return folder.Store().Put(ctx, key, pack)
	})
	return folder.URL(), keys, err
}

// fetchPackFn reads a pack from the folder at URL.
type fetchPackFn struct {
	URL string

	handle handle
}

func (f *fetchPackFn) ProcessElement(ctx context.Context, key string) ([]byte, error) {
	folder, err := f.handle.get(ctx, f.URL)
	if err != nil {
		return nil, forRunner(f.URL, err)
	}
	pack, err := folder.Store().Read(ctx, key)
	return pack, forRunner(f.URL, err)
}

func (f *fetchPackFn) Teardown() error { return f.handle.close() }

// packTasks gives keep the tasks in packs: lines of JSON, compressed because each
// repeats the table's schema.
func packTasks(tasks iter.Seq2[*deltalog.Task, error], keep func(pack []byte) error) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	defer encoder.Close()
	var lines []byte
	for task, err := range tasks {
		if err != nil {
			return err
		}
		line, err := task.MarshalJSON()
		if err != nil {
			return err
		}
		if lines = append(append(lines, line...), '\n'); len(lines) >= packBytes {
			if err := keep(bytes.Clone(encoder.EncodeAll(lines, nil))); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return keep(bytes.Clone(encoder.EncodeAll(lines, nil)))
}

func unpackTasks(pack []byte, emit func([]byte)) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	lines, err := decoder.DecodeAll(pack, nil)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(lines) {
		emit(line)
	}
	return nil
}
