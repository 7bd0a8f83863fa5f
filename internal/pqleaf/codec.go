package pqleaf

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/deltactl/deltactl/internal/unsnappy"
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress expands src to exactly size bytes, in dst if it has the room.
func decompress(codec format.CompressionCodec, dst, src []byte, size int) (_ []byte, err error) {
	if size == 0 {
		return dst[:0], nil
	}
	n := size
	switch codec {
	case format.Uncompressed:
		n = len(src)
	case format.Snappy:
		n, err = s2.DecodedLen(src)
	}
	if err == nil && n == size {
		dst = sized(dst, size)
		n, err = expand(codec, dst, src)
	}
	if err == nil && n != size {
		err = fmt.Errorf("it has %d bytes instead of %d", n, size)
	}
	if err != nil {
		return nil, fmt.Errorf("a page cannot be decompressed as %s: %w", codec, err)
	}
	return dst, nil
}

func expand(codec format.CompressionCodec, dst, src []byte) (int, error) {
	switch codec {
	case format.Uncompressed:
		return copy(dst, src), nil
	case format.Snappy:
		return len(dst), unsnappy.Decode(dst, src)
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		out, err := decoder.DecodeAll(src, dst[:0])
		return copy(dst, out), err
	case format.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return 0, err
		}
		return io.ReadFull(r, dst)
	case format.Brotli:
		return io.ReadFull(brotli.NewReader(bytes.NewReader(src)), dst)
	case format.Lz4:
		if expandHadoopLZ4(dst, src) {
			return len(dst), nil
		}
		return lz4.UncompressBlock(src, dst) // what some writers mean by this codec
	case format.Lz4Raw:
		return lz4.UncompressBlock(src, dst)
	}
	return 0, fmt.Errorf("codec %d is not supported", int(codec))
}

// expandHadoopLZ4 reads frames, each its expanded size and then sized blocks.
func expandHadoopLZ4(dst, src []byte) bool {
	for frame := 0; len(src) >= 4; {
		size := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; frame == 0 {
			frame = size
			continue
		}
		if size > len(src) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst)
		if err != nil || n > frame {
			return false
		}
		dst, src, frame = dst[n:], src[size:], frame-n
	}
	return len(dst) == 0 && len(src) == 0
}
