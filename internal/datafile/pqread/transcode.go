package pqread

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/bitpack"

	"github.com/deltactl/deltactl/internal/errs"
)

const (
	encodingPlain           = 0
	encodingPlainDictionary = 2
	encodingRLE             = 3
	encodingDelta           = 5
	encodingDeltaLength     = 6
	encodingDeltaBytes      = 7
	encodingDictionary      = 8
	encodingSplit           = 9
)

// transcode rewrites a page of at most limit values from one of the rarer
// encodings to the plain one, in a scratch buffer.
func transcode(leaf *node, encoding int, data []byte, limit int) ([]byte, error) {
	width := leaf.width()
	switch {
	case len(data) == 0: // every value is null
		return nil, nil
	case encoding == encodingSplit && width > 0:
		out, n := scratch.Allocate(len(data)), len(data)/width
		if n*width != len(data) {
			return out, shortPage()
		}
		for stream := range width {
			for i, b := range data[stream*n:][:n] {
				out[i*width+stream] = b
			}
		}
		return out, nil
	case encoding == encodingDelta && leaf.physical == typeInt32:
		out, _, err := decodeDeltas[int32](data, limit, 4)
		return out, err
	case encoding == encodingDelta && leaf.physical == typeInt64:
		out, _, err := decodeDeltas[int64](data, limit, 8)
		return out, err
	case encoding == encodingDeltaLength && leaf.physical == typeBytes:
		return joinStrings(nil, data, limit, 0)
	case encoding == encodingDeltaBytes && leaf.physical >= typeBytes:
		prefixes, rest, err := decodeDeltas[int32](data, limit, 4)
		defer scratch.Free(prefixes)
		if err != nil {
			return nil, err
		}
		return joinStrings(view[int32](prefixes), rest, limit, width)
	default:
		return nil, errs.Unsupported(fmt.Sprintf("Parquet encoding %d", encoding), "it is not known for %s", leaf)
	}
}

// decodeDeltas decodes DELTA_BINARY_PACKED integers of the given size into a
// scratch buffer, and returns what follows them.
func decodeDeltas[T int32 | int64](data []byte, limit, size int) (out, rest []byte, err error) {
	t := thrift{data: data}
	blockSize, parts, count, last := t.uvarint(), t.uvarint(), t.uvarint(), T(unzigzag(t.uvarint()))
	if t.err == nil && count == 0 {
		return nil, t.data, nil
	}
	if t.err != nil || parts == 0 || blockSize < parts || blockSize > 1<<20 || blockSize/parts%8 != 0 ||
		count > uint64(min(limit, maxPageSize/size)) || (count-1)/blockSize > uint64(len(data)) {
		return nil, nil, corrupt("a page has an invalid delta header")
	}
	partSize := int(blockSize / parts)
	out = scratch.Allocate(int(count) * size)
	values := view[T](out)
	values[0], values = last, values[1:]
	for len(values) > 0 && t.err == nil {
		least := T(unzigzag(t.uvarint()))
		for _, bits := range t.take(parts) {
			n, width := min(partSize, len(values)), int(bits)
			if n == 0 {
				break
			}
			if width > 64 || n*width > len(t.data)*8 {
				return out, nil, shortPage()
			}
			packed := t.take(uint64(min(partSize/8*width, len(t.data))))
			packed = data[len(data)-len(t.data)-len(packed):]
			if whole := partSize/8*width + bitpack.PaddingInt64; width > 0 && width <= size*8 && whole <= len(packed) {
				bitpack.Unpack(values[:n], packed[:whole], uint(width))
			} else {
				for i := range n {
					values[i] = T(bitsAt(packed, i, width))
				}
			}
			for i, delta := range values[:n] {
				last += least + delta
				values[i] = last
			}
			values = values[n:]
		}
	}
	if t.err != nil {
		return out, nil, shortPage()
	}
	return out, t.data, nil
}

// joinStrings decodes DELTA_LENGTH_BYTE_ARRAY data, starting each value with
// so many bytes of the one before if prefixes are given. Values of a fixed
// width get no length before them.
func joinStrings(prefixes []int32, data []byte, limit, width int) ([]byte, error) {
	decoded, data, err := decodeDeltas[int32](data, limit, 4)
	defer scratch.Free(decoded)
	if err != nil {
		return nil, err
	}
	suffixes := view[int32](decoded)
	if prefixes != nil && len(prefixes) != len(suffixes) {
		return nil, shortPage()
	}
	prefix := func(i int) int {
		if prefixes == nil {
			return 0
		}
		return int(prefixes[i])
	}
	total, previous, stored := 0, 0, 0
	for i, suffix := range suffixes {
		length := prefix(i) + int(suffix)
		stored, total = stored+int(suffix), total+4+length
		if suffix < 0 || prefix(i) < 0 || prefix(i) > previous || stored > len(data) || total > maxPageSize || width > 0 && length != width {
			return nil, corrupt("a page holds a value of an impossible length")
		}
		previous = length
	}
	out, start := scratch.Allocate(total)[:0], 0
	for i, suffix := range suffixes {
		if width == 0 {
			out = binary.LittleEndian.AppendUint32(out, uint32(prefix(i)+int(suffix)))
		}
		start, out = len(out), append(out, out[start:start+prefix(i)]...)
		out, data = append(out, data[:suffix]...), data[suffix:]
	}
	return out, nil
}
