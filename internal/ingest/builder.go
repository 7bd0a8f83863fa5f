package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// builder gathers one column in slices that become Arrow buffers as they are.
type builder struct {
	*column
	length int
	nulls  []int32 // the null rows

	ints     []int64 // booleans, dates and timestamps too
	floats   []float64
	decimals []decimal128.Num
	offsets  []int32
	data     []byte
	parts    []*builder
}

var variantPart = &column{kind: toBinary, arrow: arrow.BinaryTypes.Binary}

func newBuilder(c *column, rows int) *builder {
	if b, ok := c.spare.Get().(*builder); ok {
		return b
	}
	b := &builder{column: c}
	children := c.children
	switch c.kind {
	case toInteger, toBool, toDate, toTimestamp:
		b.ints = make([]int64, 0, rows)
	case toFloat:
		b.floats = make([]float64, 0, rows)
	case toDecimal:
		b.decimals = make([]decimal128.Num, 0, rows)
	case toString, toBinary, toArray, toMap:
		b.offsets = make([]int32, 1, rows+1)
	case toVariant:
		children = []*column{variantPart, variantPart}
	}
	for _, child := range children {
		b.parts = append(b.parts, newBuilder(child, rows))
	}
	return b
}

// recycle offers the builder's memory to a later batch. Nothing may still use
// the array that it made.
func (b *builder) recycle() {
	if len(b.parts) == 0 {
		b.length, b.nulls, b.data, b.offsets = 0, b.nulls[:0], b.data[:0], b.offsets[:min(1, len(b.offsets))]
		b.ints, b.floats, b.decimals = b.ints[:0], b.floats[:0], b.decimals[:0]
		b.spare.Put(b)
	}
}

func (b *builder) appendInt(n int64) {
	b.ints = append(b.ints, n)
	b.length++
}

func (b *builder) appendFloat(f float64) {
	b.floats = append(b.floats, f)
	b.length++
}

func (b *builder) appendBytes(s []byte) {
	b.data = append(b.data, s...)
	b.offsets = append(b.offsets, int32(len(b.data)))
	b.length++
}

// endList ends an array or a map at the elements appended so far.
func (b *builder) endList() {
	b.offsets = append(b.offsets, int32(b.parts[0].length))
	b.length++
}

func (b *builder) appendNull() {
	b.nulls = append(b.nulls, int32(b.length))
	switch b.kind {
	case toInteger, toBool, toDate, toTimestamp:
		b.appendInt(0)
	case toFloat:
		b.appendFloat(0)
	case toString, toBinary:
		b.appendBytes(nil)
	case toArray, toMap:
		b.endList()
	case toDecimal:
		b.decimals = append(b.decimals, decimal128.Num{})
		b.length++
	default:
		for _, part := range b.parts {
			if b.kind == toVariant {
				part.appendBytes(nil)
			} else {
				part.appendNull()
			}
		}
		b.length++
	}
}

// repeatsFrom reports whether two values from a row on are equal. Nested values are not compared.
func (b *builder) repeatsFrom(row int) bool {
	switch b.kind {
	case toInteger, toBool, toDate, toTimestamp:
		return repeats(slices.Clone(b.ints[row:]), cmp.Compare)
	case toFloat:
		return repeats(slices.Clone(b.floats[row:]), cmp.Compare)
	case toDecimal:
		return repeats(slices.Clone(b.decimals[row:]), decimal128.Num.Cmp)
	case toString, toBinary:
		texts := make([]string, 0, b.length-row)
		for ; row < b.length; row++ {
			texts = append(texts, view(b.data[b.offsets[row]:b.offsets[row+1]]))
		}
		return repeats(texts, strings.Compare)
	}
	return false
}

// repeats reports whether two values are equal, and reorders them.
func repeats[T comparable](values []T, compare func(a, b T) int) bool {
	slices.SortFunc(values, compare)
	return len(slices.Compact(values)) < len(values)
}

func bufferOf[T arrow.FixedWidthType | arrow.ViewHeader](values []T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

func narrow[To int8 | int16 | int32 | float32, From int64 | float64](values []From) *memory.Buffer {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return bufferOf(out)
}

// finish returns the column. Its memory is the collector's, so it need not be released.
func (b *builder) finish() arrow.ArrayData {
	buffers := []*memory.Buffer{nil}
	if len(b.nulls) > 0 && b.kind != toVoid {
		valid := make([]byte, (b.length+7)/8)
		memory.Set(valid, 0xFF)
		for _, row := range b.nulls {
			bitutil.ClearBit(valid, int(row))
		}
		buffers[0] = memory.NewBufferBytes(valid)
	}
	var children []arrow.ArrayData
	for _, part := range b.parts {
		children = append(children, part.finish())
	}
	switch b.arrow.ID() {
	case arrow.BOOL:
		bits := make([]byte, (b.length+7)/8)
		for i, v := range b.ints {
			bitutil.SetBitTo(bits, i, v != 0)
		}
		buffers = append(buffers, memory.NewBufferBytes(bits))
	case arrow.INT8:
		buffers = append(buffers, narrow[int8](b.ints))
	case arrow.INT16:
		buffers = append(buffers, narrow[int16](b.ints))
	case arrow.INT32, arrow.DATE32:
		buffers = append(buffers, narrow[int32](b.ints))
	case arrow.INT64, arrow.TIMESTAMP:
		buffers = append(buffers, bufferOf(b.ints))
	case arrow.FLOAT32:
		buffers = append(buffers, narrow[float32](b.floats))
	case arrow.FLOAT64:
		buffers = append(buffers, bufferOf(b.floats))
	case arrow.DECIMAL128:
		buffers = append(buffers, bufferOf(b.decimals))
	case arrow.STRING, arrow.BINARY:
		buffers = append(buffers, bufferOf(b.offsets), memory.NewBufferBytes(b.data))
	case arrow.LIST:
		buffers = append(buffers, bufferOf(b.offsets))
	case arrow.MAP:
		buffers = append(buffers, bufferOf(b.offsets))
		entries := array.NewData(b.arrow.(*arrow.MapType).Elem(), b.parts[0].length, []*memory.Buffer{nil}, children, 0, 0)
		children = []arrow.ArrayData{entries}
	}
	return array.NewData(b.arrow, b.length, buffers, children, len(b.nulls), 0)
}
