package deltaio

import (
	"bytes"
	"iter"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/klauspost/compress/zstd"

	"github.com/deltactl/deltactl/deltalog"
)

func init() {
	register.Function2x1(unpackTasks)
	register.Emitter1[[]byte]()
}

// packBytes is the size of a pack before it is compressed.
const packBytes = 4 << 20

// packTasks returns tasks as compressed lines of JSON. They travel in the
// pipeline's graph, whose size runners limit, and each repeats the table's schema.
func packTasks(tasks iter.Seq2[*deltalog.Task, error]) ([][]byte, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer encoder.Close()
	var (
		packs [][]byte
		lines []byte
	)
	flush := func() {
		packs = append(packs, bytes.Clone(encoder.EncodeAll(lines, nil)))
		lines = lines[:0]
	}
	for task, err := range tasks {
		if err != nil {
			return nil, err
		}
		line, err := task.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if lines = append(append(lines, line...), '\n'); len(lines) >= packBytes {
			flush()
		}
	}
	if len(lines) > 0 {
		flush()
	}
	return packs, nil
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
