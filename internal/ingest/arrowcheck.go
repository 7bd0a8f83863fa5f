package ingest

import (
	"encoding/binary"
	"errors"
	"io"
)

// arrow-go sizes its slices by the counts in a schema without checking them, so
// one damaged byte can exhaust memory, which no recover survives. These checks
// walk the FlatBuffers first. Like arrow-go, they panic on an offset out of range.

const maxArrowSchemaBytes = 64 << 20

var errArrowSchema = errors.New("its schema is damaged")

// checkArrowSchema checks the first message of a stream, or the footer of a file.
func checkArrowSchema(r *io.SectionReader, isFile bool) error {
	var word [4]byte
	at, schemaSlot, metadataSlot := int64(4), 2, 4
	if isFile {
		at, schemaSlot = r.Size()-10, 1
	}
	if _, err := r.ReadAt(word[:], at); err != nil {
		return io.ErrUnexpectedEOF
	}
	size := int64(binary.LittleEndian.Uint32(word[:]))
	if size > min(r.Size(), maxArrowSchemaBytes) {
		return errArrowSchema
	}
	if at += 4; isFile {
		at -= 4 + size
	}
	b := &flatBuffer{data: make([]byte, size), budget: int(size)}
	if _, err := r.ReadAt(b.data, at); err != nil {
		return io.ErrUnexpectedEOF
	}
	root := b.follow(0)
	b.tables(root, metadataSlot)
	if schema := b.slot(root, schemaSlot); schema != 0 {
		b.tables(b.follow(schema), 2)
		b.fields(b.tables(b.follow(schema), 1), 0)
	}
	if b.budget < 0 {
		return errArrowSchema
	}
	return nil
}

// flatBuffer is read by position. budget is how many more tables it could hold.
type flatBuffer struct {
	data   []byte
	budget int
}

func (b *flatBuffer) word(at int) uint32 { return binary.LittleEndian.Uint32(b.data[at:]) }

func (b *flatBuffer) follow(at int) int { return at + int(b.word(at)) }

// slot returns the position of a table's field, or 0 if it is absent.
func (b *flatBuffer) slot(table, n int) int {
	layout := b.data[table-int(int32(b.word(table))):]
	if at := 4 + 2*n; at < int(binary.LittleEndian.Uint16(layout)) && binary.LittleEndian.Uint16(layout[at:]) != 0 {
		return table + int(binary.LittleEndian.Uint16(layout[at:]))
	}
	return 0
}

// tables returns the tables in a vector that is a field of another.
func (b *flatBuffer) tables(table, n int) (found []int) {
	at := b.slot(table, n)
	if at == 0 {
		return nil
	}
	at = b.follow(at)
	count := int(b.word(at))
	b.budget -= count
	for i := 0; i < count && b.budget >= 0; i++ {
		found = append(found, b.follow(at+4+4*i))
	}
	return found
}

func (b *flatBuffer) fields(fields []int, depth int) {
	const children, metadata, maxDepth = 5, 6, 200
	if depth > maxDepth {
		b.budget = -1
	}
	for _, field := range fields {
		b.tables(field, metadata)
		b.fields(b.tables(field, children), depth+1)
	}
}
