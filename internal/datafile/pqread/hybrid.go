package pqread

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// hybrid decodes Parquet's mixture of repeated and bit-packed runs.
type hybrid struct {
	data  []byte
	width int

	left   int // values left in the current run
	value  uint32
	packed []byte // nil in a repeated run
	at     int    // values taken from packed
}

func shortPage() error { return corrupt("a page has fewer values than it claims") }

func (h *hybrid) nextRun() error {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header>>32 != 0 {
		return shortPage()
	}
	h.data = h.data[n:]
	count := int(header >> 1)
	h.left, h.value, h.packed, h.at = count, 0, nil, 0
	switch {
	case header&1 == 0:
		size := (h.width + 7) / 8
		if size > len(h.data) {
			return shortPage()
		}
		for i := range size {
			h.value |= uint32(h.data[i]) << (8 * i)
		}
		h.data = h.data[size:]
	case h.width == 0:
		h.left = count * 8
	default:
		// The last run may stop short of a whole group of eight.
		size := min(count*h.width, len(h.data))
		h.packed, h.data, h.left = h.data[:size], h.data[size:], size*8/h.width
	}
	return nil
}

// bitsAt returns the index-th value of a packed run of up to 64 bits each.
func bitsAt(packed []byte, index, width int) uint64 {
	bit := index * width
	packed, bit = packed[bit/8:], bit%8
	var v uint64
	if len(packed) >= 8 && width+bit <= 64 {
		v = binary.LittleEndian.Uint64(packed) >> bit
	} else if width > 0 {
		v = uint64(packed[0]) >> bit
		for i := 1; i*8 < width+bit; i++ {
			v |= uint64(packed[i]) << (i*8 - bit)
		}
	}
	return v & (1<<width - 1)
}

func fill[T any](dst []T, v T) {
	head := min(len(dst), 32)
	for i := range dst[:head] {
		dst[i] = v
	}
	for ; head < len(dst); head *= 2 {
		copy(dst[head:], dst[:head])
	}
}

// readIndexes fills dst with the next values.
func (h *hybrid) readIndexes(dst []uint32) error {
	for len(dst) > 0 {
		if h.left == 0 {
			if err := h.nextRun(); err != nil {
				return err
			}
			continue
		}
		n := min(len(dst), h.left)
		rest := h.packed[h.at/8*h.width:]
		switch {
		case h.packed == nil:
			fill(dst[:n], h.value)
		case h.at%8 == 0 && n >= 8 && cap(rest) >= n/8*h.width+bitpack.PaddingInt32:
			n &^= 7
			bitpack.Unpack(dst[:n], rest[:n/8*h.width+bitpack.PaddingInt32], uint(h.width))
			h.at += n
		default:
			n = min(n, 8-h.at%8)
			for i := range n {
				dst[i] = uint32(bitsAt(h.packed, h.at+i, h.width))
			}
			h.at += n
		}
		dst, h.left = dst[n:], h.left-n
	}
	return nil
}

const eachByte = 0x0101010101010101

// expandBits turns eight bits into eight bytes of 0 or 1.
func expandBits(b byte) uint64 {
	return (uint64(b)*eachByte&0x8040201008040201 + 0x7f*eachByte) >> 7 & eachByte
}

// readBytes fills dst with the next values, none of which may exceed limit.
func (h *hybrid) readBytes(dst []byte, limit uint8) error {
	for len(dst) > 0 {
		if h.left == 0 {
			if err := h.nextRun(); err != nil {
				return err
			}
			continue
		}
		n, highest := min(len(dst), h.left), h.value
		switch {
		case h.packed == nil:
			fill(dst[:n], byte(h.value))
		case h.width == 1 && h.at%8 == 0 && n >= 8:
			n &^= 7
			for i, b := range h.packed[h.at/8:][:n/8] {
				binary.LittleEndian.PutUint64(dst[i*8:], expandBits(b))
			}
			h.at += n
		default:
			if h.width == 1 {
				n = min(n, 8-h.at%8)
			}
			for i := range n {
				dst[i] = byte(bitsAt(h.packed, h.at+i, h.width))
				highest = max(highest, uint32(dst[i]))
			}
			h.at += n
		}
		if highest > uint32(limit) {
			return corrupt("a page holds level %d where %d is the highest", highest, limit)
		}
		dst, h.left = dst[n:], h.left-n
	}
	return nil
}
