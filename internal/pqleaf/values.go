package pqleaf

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

// values holds the values of a page. Plain ones stay where they were decompressed.
type values struct {
	count   int
	data    []byte
	width   int      // of each value; 0 for byte arrays
	offsets []uint32 // byte array i is data[offsets[i]+prefix : offsets[i+1]]
	prefix  uint32
	scratch []byte
}

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width : (i+1)*v.width]
	}
	return v.data[v.offsets[i]+v.prefix : v.offsets[i+1]]
}

func width(leaf *Node) int {
	switch leaf.Type() {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return max(int(leaf.TypeLength.V), 1)
	}
	return 0
}

func (v *values) decode(leaf *Node, encoding format.Encoding, src []byte, n int) (err error) {
	v.count, v.width, v.prefix = n, width(leaf), 0
	switch kind := leaf.Type(); {
	case kind == format.Boolean:
		err = v.decodeBooleans(encoding, src, n)
	case encoding == format.Plain && v.width == 0:
		return v.indexByteArrays(src, n)
	case encoding == format.Plain:
		v.data = src
		return v.check(n)
	case encoding == format.ByteStreamSplit && v.width > 0 && len(src) == n*v.width:
		v.scratch = sized(v.scratch, len(src))
		for i, b := range src {
			v.scratch[i%n*v.width+i/n] = b
		}
	default:
		err = v.decodeDeltas(kind, encoding, src, n)
	}
	if v.data = v.scratch; err != nil {
		return err
	}
	return v.check(n)
}

func (v *values) check(n int) error {
	if len(v.data) < n*v.width || v.width == 0 && len(v.offsets) <= n {
		return errShortPage
	}
	return nil
}

func (v *values) indexByteArrays(src []byte, n int) error {
	if n > len(src)/4 {
		return errShortPage
	}
	offsets := slices.Grow(v.offsets[:0], n+1)[:n+1]
	at := 0
	for i := range n {
		if at > len(src)-4 {
			return errShortPage
		}
		offsets[i] = uint32(at)
		at += 4 + int(binary.LittleEndian.Uint32(src[at:]))
	}
	if at > len(src) {
		return errShortPage
	}
	offsets[n] = uint32(at)
	v.data, v.offsets, v.prefix = src, offsets, 4
	return nil
}

func (v *values) decodeBooleans(encoding format.Encoding, src []byte, n int) (err error) {
	switch {
	case encoding == format.RLE && len(src) >= 4:
		v.scratch, err = decodeHybrid(v.scratch, src[4:], 1, n)
		return err
	case encoding == format.Plain && len(src)*8 >= n:
		v.scratch = sized(v.scratch, n)
		unpack(v.scratch, src, 1)
		return nil
	}
	return fmt.Errorf("a page of %d booleans has %d bytes in the encoding %s", n, len(src), encoding)
}

func (v *values) decodeDeltas(kind format.Type, encoding format.Encoding, src []byte, n int) (err error) {
	// Each of these begins with a block size, a count of miniblocks and a count
	// of values, by which the decoders allocate.
	header := src
	for i, limit := range [...]uint64{1 << 16, 1 << 16, uint64(n)} {
		x, k := binary.Uvarint(header)
		if k <= 0 || x > limit || i == 2 && x != limit {
			return fmt.Errorf("a page is not in the encoding %s", encoding)
		}
		header = header[k:]
	}
	v.scratch = v.scratch[:0]
	switch {
	case encoding == format.DeltaBinaryPacked && kind == format.Int32:
		var numbers []int32
		if numbers, err = new(delta.BinaryPackedEncoding).DecodeInt32(nil, src); err == nil {
			v.scratch, err = binary.Append(v.scratch, binary.LittleEndian, numbers)
		}
	case encoding == format.DeltaBinaryPacked && kind == format.Int64:
		var numbers []int64
		if numbers, err = new(delta.BinaryPackedEncoding).DecodeInt64(nil, src); err == nil {
			v.scratch, err = binary.Append(v.scratch, binary.LittleEndian, numbers)
		}
	case encoding == format.DeltaLengthByteArray && kind == format.ByteArray:
		v.scratch, v.offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(v.scratch, src, v.offsets)
	case encoding == format.DeltaByteArray && kind == format.ByteArray:
		v.scratch, v.offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(v.scratch, src, v.offsets)
	case encoding == format.DeltaByteArray && kind == format.FixedLenByteArray:
		v.scratch, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(v.scratch, src, v.width)
	default:
		err = fmt.Errorf("%s values cannot have the encoding %s", kind, encoding)
	}
	return err
}

// decodeHybrid decodes exactly n values from runs and bit-packed groups.
// parquet-go's decoder allocates whatever a damaged run asks for.
func decodeHybrid[T uint8 | uint32](dst []T, src []byte, width, n int) ([]T, error) {
	if width > 32 {
		return nil, fmt.Errorf("a page has values of %d bits", width)
	}
	dst = slices.Grow(dst[:0], n)[:n]
	for out := dst; len(out) > 0; {
		header, k := binary.Uvarint(src)
		if k <= 0 || header>>1 > 1<<31 {
			return nil, errShortPage
		}
		src = src[k:]
		count := int(header >> 1)
		if header&1 == 1 {
			run := out[:min(count*8, len(out))]
			if len(run)*width > len(src)*8 {
				return nil, errShortPage
			}
			unpack(run, src, width)
			out, src = out[len(run):], src[min(count*width, len(src)):]
			continue
		}
		var word [4]byte
		size := (width + 7) / 8
		if copy(word[:size], src) < size {
			return nil, errShortPage
		}
		run := out[:min(count, len(out))]
		if len(run) > 0 {
			run[0] = T(binary.LittleEndian.Uint32(word[:]))
			for filled := 1; filled < len(run); filled *= 2 {
				copy(run[filled:], run[:filled])
			}
		}
		out, src = out[len(run):], src[size:]
	}
	return dst, nil
}

func unpack[T uint8 | uint32](dst []T, src []byte, width int) {
	mask := uint64(1)<<width - 1
	for i, bit := 0, 0; i < len(dst); i, bit = i+1, bit+width {
		rest := src[bit>>3:]
		if len(rest) < 8 {
			var padded [8]byte
			copy(padded[:], rest)
			dst[i] = T(binary.LittleEndian.Uint64(padded[:]) >> (bit & 7) & mask)
			continue
		}
		dst[i] = T(binary.LittleEndian.Uint64(rest) >> (bit & 7) & mask)
	}
}
