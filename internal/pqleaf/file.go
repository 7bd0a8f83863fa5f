// Package pqleaf reads and writes Parquet files one leaf column at a time.
//
// It serves checkpoints, which have dozens of leaves of which a question needs
// two or three, and often only a few rows of those. A [Column] is a cursor
// that moves forward by row number: it decompresses only the pages that it
// stops on, and copies no value. The Thrift structures and the rarer encodings
// come from parquet-go.
package pqleaf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/deltactl/deltactl/internal/digest"
	"github.com/deltactl/deltactl/internal/errs"
)

const magic = "PAR1"

// Limits, far above real use, that are checked before allocating.
const (
	maxFooterBytes = 256 << 20
	maxPageBytes   = 1 << 30
	maxPageEntries = 1 << 26
	maxHeaderBytes = 16 << 20
	maxDepth       = 250
)

// File is the footer of a Parquet file. It is immutable and holds no handle.
type File struct {
	// Root is the schema.
	Root *Node

	name   string
	groups []rowGroup
	// ours is set if the footer has our checksum, and so can vouch for page headers, which have none.
	ours bool
}

type rowGroup struct {
	rows   int
	chunks []chunk
}

type chunk struct {
	start, end int64
	entries    int64
	codec      format.CompressionCodec
	allNull    bool
	// encodings lists those that pages may have, or is nil if any will do.
	encodings []format.Encoding
}

// Open reads the footer of a file, whose name appears in errors. It asks for
// the last guess bytes first, and for more only if the footer is longer.
// Damage gives errs.ErrCorrupt; errors from r are returned as they are.
func Open(name string, r io.ReaderAt, size, guess int64) (_ *File, err error) {
	defer errs.Recover(&err, name)
	f := &File{name: name}
	if size < 12 {
		return nil, f.corrupt(errors.New("it is too short for a Parquet file"))
	}
	tail := make([]byte, min(size, max(guess, 8)))
	if err := f.readAt(r, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	if string(tail[len(tail)-4:]) != magic {
		return nil, f.corrupt(errors.New("it does not end in a Parquet footer"))
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-8:]))
	if length > size-12 || length > maxFooterBytes {
		return nil, f.corrupt(fmt.Errorf("its footer claims %d bytes", length))
	}
	start := size - 8 - length
	footer := tail[:len(tail)-8]
	if missing := length - int64(len(footer)); missing > 0 {
		footer = append(make([]byte, missing, length), footer...)
		if err := f.readAt(r, footer[:missing], start); err != nil {
			return nil, err
		}
	}
	var meta format.FileMetaData
	// The names in the schema keep their buffer alive, so it holds nothing else.
	footer = bytes.Clone(footer[int64(len(footer))-length:])
	if _, err = decodeThrift(footer, &meta); err == nil {
		f.ours, err = digest.CheckFooter(footer, []byte(meta.CreatedBy))
	}
	if err == nil {
		err = f.describe(&meta, start)
	}
	if err != nil {
		return nil, f.corrupt(err)
	}
	return f, nil
}

// describe keeps what reading needs of a footer, and checks it against itself.
func (f *File) describe(meta *format.FileMetaData, dataEnd int64) error {
	root, leaves, err := parseSchema(meta.Schema)
	if err != nil {
		return err
	}
	f.Root = root
	var rows int64
	for i := range meta.RowGroups {
		g := &meta.RowGroups[i]
		if len(g.Columns) != len(leaves) || g.NumRows < 0 || g.NumRows > math.MaxInt32 {
			return fmt.Errorf("row group %d has %d columns and %d rows", i, len(g.Columns), g.NumRows)
		}
		if g.NumRows == 0 {
			continue
		}
		rows += g.NumRows
		chunks := make([]chunk, len(leaves))
		for j, leaf := range leaves {
			m := &g.Columns[j].MetaData
			start := m.DataPageOffset
			if at := m.DictionaryPageOffset; at > 0 && (at < start || start == 0) {
				start = at
			}
			switch path := m.PathInSchema; {
			case start < 0 || m.TotalCompressedSize < 0 || m.TotalCompressedSize > dataEnd-start:
				return fmt.Errorf("column %s lies outside the file", leaf.Path())
			case m.NumValues < g.NumRows || leaf.Rep == 0 && m.NumValues != g.NumRows:
				return fmt.Errorf("column %s has %d values for %d rows", leaf.Path(), m.NumValues, g.NumRows)
			case m.Type != leaf.Type() || !leaf.isAt(path):
				return fmt.Errorf("column %s does not match the schema", leaf.Path())
			}
			chunks[j] = chunk{
				start: start, end: start + m.TotalCompressedSize, entries: m.NumValues, codec: m.Codec,
				allNull: m.Statistics.NullCount == m.NumValues,
			}
			if f.ours {
				chunks[j].encodings = m.Encoding
			}
		}
		f.groups = append(f.groups, rowGroup{rows: int(g.NumRows), chunks: chunks})
	}
	if rows < meta.NumRows {
		return fmt.Errorf("its row groups hold %d rows of %d", rows, meta.NumRows)
	}
	return nil
}

// NumGroups returns the number of row groups that hold rows.
func (f *File) NumGroups() int { return len(f.groups) }

// NumRows returns the number of rows in a row group.
func (f *File) NumRows(group int) int { return f.groups[group].rows }

func (f *File) readAt(r io.ReaderAt, buf []byte, off int64) error {
	n, err := r.ReadAt(buf, off)
	if n == len(buf) {
		return nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		return f.corrupt(errors.New("it is shorter than its recorded size"))
	}
	return err
}

func (f *File) corrupt(cause error) error {
	return errs.New(errs.ErrCorrupt, "%s is damaged: %w", f.name, cause)
}
