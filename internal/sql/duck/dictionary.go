//go:build cgo && !nosql

package duck

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// DuckDB groups and filters a string column several times faster if it comes as
// indexes into a dictionary that is much smaller than a chunk.
const (
	maxDictionary     = 512
	minDictionaryRows = 8 * maxDictionary
	cacheBits         = 12
)

var dictionaryType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: arrow.BinaryTypes.String}

// A dictionary numbers strings. Most look-ups end in a cache that holds a short
// string in two words, with its length in the last byte.
type dictionary struct {
	indexes map[string]int16
	values  []string
	cache   [1 << cacheBits]struct {
		low, high uint64
		index     int16
	}
}

const maxShort = 15

// shortMasks[n:] begins with the mask that keeps maxShort-n bytes.
var shortMasks = [2*maxShort + 1]byte{255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255}

// encode fills indexes with the numbers of the strings between offsets in data.
// It reports false if there are too many.
func (d *dictionary) encode(indexes []int16, offsets []int32, data []byte) bool {
	start := int(offsets[0])
	for row, offset := range offsets[1 : len(indexes)+1] {
		end := int(offset)
		if n := uint(end - start); n > maxShort || start+16 > len(data) {
			indexes[row] = d.index(data[start:end])
		} else {
			text, mask := (*[16]byte)(data[start:start+16]), (*[16]byte)(shortMasks[maxShort-n:])
			low := binary.LittleEndian.Uint64(text[:]) & binary.LittleEndian.Uint64(mask[:])
			high := binary.LittleEndian.Uint64(text[8:])&binary.LittleEndian.Uint64(mask[8:]) | uint64(n+1)<<56
			a, b := bits.Mul64(low^0x9e3779b97f4a7c15, high^0xc2b2ae3d27d4eb4f)
			slot := &d.cache[(a^b)*0x9e3779b97f4a7c15>>(64-cacheBits)]
			if slot.low != low || slot.high != high {
				slot.low, slot.high, slot.index = low, high, d.index(data[start:end])
			}
			indexes[row] = slot.index
		}
		if start = end; indexes[row] < 0 {
			return false
		}
	}
	return true
}

// index returns the number of a string, or -1 if it is one too many.
func (d *dictionary) index(text []byte) int16 {
	i, ok := d.indexes[string(text)]
	if !ok {
		if len(d.values) == maxDictionary {
			return -1
		}
		i, d.values = int16(len(d.values)), append(d.values, string(text))
		d.indexes[d.values[i]] = i
	}
	return i
}

// encodeDictionary returns a column as a dictionary array, for the caller to
// release, or nil if it has too many different values.
func encodeDictionary(column *array.String) arrow.Array {
	buffers, offsets := column.Data().Buffers(), column.ValueOffsets()
	validity := buffers[0]
	if column.NullN() == 0 {
		validity = nil
	} else if column.Data().Offset() != 0 {
		return nil
	}
	var data []byte
	if buffers[2] != nil {
		data = buffers[2].Bytes()
	}
	d, indexes := &dictionary{indexes: map[string]int16{}}, make([]int16, column.Len())
	if !d.encode(indexes, offsets, data) {
		return nil
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	defer builder.Release()
	builder.AppendValues(d.values, nil)
	values := builder.NewArray()
	defer values.Release()
	encoded := array.NewDataWithDictionary(dictionaryType, len(indexes),
		[]*memory.Buffer{validity, memory.NewBufferBytes(arrow.GetBytes(indexes))}, column.NullN(), 0, values.Data().(*array.Data))
	defer encoded.Release()
	return array.MakeFromData(encoded)
}

// withDictionaries replaces a batch with one in which the string columns that
// have few values are dictionaries.
func withDictionaries(batch arrow.RecordBatch) arrow.RecordBatch {
	if batch.NumRows() < minDictionaryRows || batch.NumCols() == 0 {
		return batch
	}
	defer batch.Release()
	fields, columns := batch.Schema().Fields(), make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = column
		if text, ok := column.(*array.String); ok {
			if encoded := encodeDictionary(text); encoded != nil {
				defer encoded.Release()
				fields[i].Type, columns[i] = dictionaryType, encoded
			}
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}
