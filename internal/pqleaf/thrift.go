package pqleaf

import (
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// maxListLength bounds the columns of a file, and its row groups.
const maxListLength = 1 << 20

// decodeThrift decodes the structure at the start of data, and returns its length.
func decodeThrift(data []byte, into any) (int, error) {
	r := &boundedReader{new(thrift.CompactProtocol).NewReaderFromBytes(data), len(data)}
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// boundedReader refuses impossible lists. The decoder would allocate them, and
// running out of memory cannot be recovered from.
type boundedReader struct {
	thrift.BytesReader
	size int
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if err == nil && (list.Size < 0 || int(list.Size) > min(r.size-r.BytesRead(), maxListLength)) {
		err = fmt.Errorf("a list claims %d elements", list.Size)
	}
	return list, err
}
