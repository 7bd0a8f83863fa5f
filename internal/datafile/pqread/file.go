// Package pqread decodes Parquet files straight into Arrow buffers of the
// types that the caller asks for.
//
// Each leaf column is decoded a page at a time into its levels and a dense run
// of values. The values are converted and spread out in place, and the levels
// give the nesting. Damage is errs.ErrCorrupt; the caller adds the file's name,
// and should defer errs.Recover as a last defence.
package pqread

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltactl/deltactl/internal/digest"
	"github.com/deltactl/deltactl/internal/errs"
)

// Limits, checked before allocating.
const (
	maxFooterSize = 256 << 20
	maxPageSize   = 1 << 30
	maxDepth      = 250 // levels are held in bytes
	// maxBatchValues bounds one leaf's values in a batch, and maxBatchBytes their size.
	maxBatchValues = 1 << 28
	maxBatchBytes  = math.MaxInt32 - 1024
)

func corrupt(format string, args ...any) error { return errs.New(errs.ErrCorrupt, format, args...) }

// Options says how to read a file.
type Options struct {
	// Allocator provides the arrays' memory, and need not zero it.
	Allocator memory.Allocator
	// Prefetch, if positive, says that reads are slow to start. They are then
	// few and large, holding about this many bytes at a time.
	Prefetch int64
}

// File is an open Parquet file. Its methods are for one goroutine, though its
// Columns can be read concurrently with one another.
type File struct {
	// Groups lists the row groups in file order.
	Groups []Group

	r      io.ReaderAt
	size   int64
	opts   Options
	tail   []byte // the end of the file, as read for the footer
	root   *node
	leaves []*node
	// typeOrdered says, by leaf, that its statistics follow its type's order.
	typeOrdered []bool
	calendar    calendar
	cursors     []*cursor

	fetched     []extent // in order
	fetchedRows int64    // the end of the last row group that they are for
	inFlight    chan struct{}
}

// Group is a row group.
type Group struct {
	// FirstRow is the position in the file of the first of its Rows.
	FirstRow, Rows int64
	// Offset is where its bytes begin.
	Offset int64

	chunks []chunk
}

// chunk is one leaf's part of a row group.
type chunk struct {
	physical           physical
	codec              int
	values             int64
	start, size        int64
	uncompressed       int64
	elsewhere          bool // in another file, or encrypted
	lower, upper       []byte
	oldLower, oldUpper []byte // from the fields that were always compared as signed
	nulls              int64  // -1 if unknown
	// encodings has a bit for each that data pages may have, or is 0 if any will
	// do. A page's checksum does not cover its header, but our footer's covers this.
	encodings uint32
}

// Open reads the footer of a file of the given size.
func Open(r io.ReaderAt, size int64, opts Options) (*File, error) {
	if opts.Allocator == nil {
		opts.Allocator = memory.DefaultAllocator
	}
	f := &File{r: r, size: size, opts: opts, inFlight: make(chan struct{}, maxRequests)}
	footer, err := f.readFooter()
	if err == nil {
		err = f.parseFooter(footer)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Close frees the file's buffers. Arrays already read stay valid.
func (f *File) Close() {
	for _, c := range f.cursors {
		c.reset()
	}
	f.dropFetched()
}

// Rows returns the number of rows in the file.
func (f *File) Rows() int64 {
	if len(f.Groups) == 0 {
		return 0
	}
	last := &f.Groups[len(f.Groups)-1]
	return last.FirstRow + last.Rows
}

// HasFieldIDs reports whether any top-level column has a field id.
func (f *File) HasFieldIDs() bool {
	f.root.index()
	return len(f.root.byID) > 0
}

func (f *File) readAt(b []byte, offset int64) error {
	n, err := f.r.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return corrupt("it is shorter than %d bytes", f.size)
	default:
		return err
	}
}

func (f *File) readFooter() ([]byte, error) {
	if f.size < 12 {
		return nil, corrupt("%d bytes are too few for a Parquet file", f.size)
	}
	guess := int64(16 << 10)
	if f.opts.Prefetch > 0 {
		// A second request costs more than a megabyte does.
		if guess = 128 << 10; f.size <= 1<<20 {
			guess = f.size
		}
	}
	f.tail = make([]byte, min(guess, f.size))
	if err := f.readAt(f.tail, f.size-int64(len(f.tail))); err != nil {
		return nil, err
	}
	end := f.tail[len(f.tail)-8:]
	switch string(end[4:]) {
	case "PAR1":
	case "PARE":
		return nil, errs.Unsupported("Parquet encryption", "the file's footer is encrypted")
	default:
		return nil, corrupt("it does not end as a Parquet file does, so it may be cut short")
	}
	length := int64(binary.LittleEndian.Uint32(end))
	if length > f.size-12 || length > maxFooterSize {
		return nil, corrupt("its footer claims %d bytes, more than the file or the limit of %d", length, maxFooterSize)
	}
	if missing := length + 8 - int64(len(f.tail)); missing > 0 {
		whole := make([]byte, length+8)
		copy(whole[missing:], f.tail)
		if err := f.readAt(whole[:missing], f.size-length-8); err != nil {
			return nil, err
		}
		f.tail = whole
	}
	return f.tail[len(f.tail)-8-int(length) : len(f.tail)-8], nil
}

func (f *File) parseFooter(footer []byte) error {
	t := newThrift(footer)
	var flat []*node
	var createdBy []byte
	rows := int64(-1)
	for id := range t.fields() {
		switch id {
		case 2:
			for range t.elements() {
				n := parseNode(&t)
				if flat = append(flat, n); n.name == "" && n.physical == typeGroup && n.childCount == 0 && len(flat) > 1 {
					t.fail(errThriftMalformed)
				}
			}
		case 3:
			rows = t.int64()
		case 4:
			for range t.elements() {
				f.Groups = append(f.Groups, parseGroup(&t))
			}
		case 5:
			for range t.elements() {
				f.calendar.note(parseKeyValue(&t))
			}
		case 6:
			createdBy = t.bytes()
		case 7:
			for range t.elements() {
				ordered := false
				for id := range t.fields() {
					ordered = id == 1
				}
				f.typeOrdered = append(f.typeOrdered, ordered)
			}
		}
	}
	if t.err != nil {
		return corrupt("its footer cannot be decoded: %v", t.err)
	}
	ours, err := digest.CheckFooter(footer, createdBy)
	if err != nil {
		return err
	}
	if !ours {
		f.distrustEncodings()
	}
	if len(flat) == 0 {
		return corrupt("its footer has no schema")
	}
	f.root = flat[0]
	rest, err := f.link(f.root, flat[1:], 0)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return corrupt("its schema has columns outside the root")
	}
	return f.checkGroups(rows)
}

// distrustEncodings forgets what the footer says of the pages' encodings, which
// other writers do not always get right.
func (f *File) distrustEncodings() {
	for _, g := range f.Groups {
		for i := range g.chunks {
			g.chunks[i].encodings = 0
		}
	}
}

// checkGroups places the row groups, and checks the counts that must agree.
func (f *File) checkGroups(rows int64) error {
	var total int64
	for i := range f.Groups {
		g := &f.Groups[i]
		if g.Rows < 0 || g.Rows > math.MaxInt64-total || len(g.chunks) != len(f.leaves) {
			return corrupt("row group %d does not fit the schema", i)
		}
		g.FirstRow, total = total, total+g.Rows
		for j, leaf := range f.leaves {
			c := &g.chunks[j]
			if j == 0 || c.start < g.Offset {
				g.Offset = c.start
			}
			if g.Rows == 0 || c.elsewhere {
				continue
			}
			if c.physical != leaf.physical || c.values < g.Rows || leaf.rep == 0 && c.values != g.Rows ||
				c.start < 4 || c.size <= 0 || c.size > f.size-c.start {
				return corrupt("its footer contradicts itself about column %q of row group %d", leaf.name, i)
			}
		}
	}
	// Some early writers left the file's count at zero.
	if rows != total && (rows != 0 || len(f.leaves) == 0) {
		return corrupt("its footer claims %d rows, but its row groups hold %d", rows, total)
	}
	return nil
}

func parseKeyValue(t *thrift) (key, value []byte) {
	for id := range t.fields() {
		switch id {
		case 1:
			key = t.bytes()
		case 2:
			value = t.bytes()
		}
	}
	return key, value
}

func parseGroup(t *thrift) Group {
	g := Group{Rows: -1}
	for id := range t.fields() {
		switch id {
		case 1:
			for range t.elements() {
				g.chunks = append(g.chunks, parseChunk(t))
			}
		case 3:
			g.Rows = t.int64()
		}
	}
	if g.Rows < 0 {
		t.fail(errThriftMalformed)
	}
	return g
}

func parseChunk(t *thrift) chunk {
	c := chunk{nulls: -1, physical: typeGroup}
	for id := range t.fields() {
		switch id {
		case 1:
			c.elsewhere = len(t.bytes()) > 0
		case 3:
			c.parseMetadata(t)
		case 8:
			c.elsewhere = true
		}
	}
	if c.physical == typeGroup && !c.elsewhere {
		t.fail(errThriftMalformed)
	}
	return c
}

func (c *chunk) parseMetadata(t *thrift) {
	var dictionary int64
	for id := range t.fields() {
		switch id {
		case 1:
			c.physical = physical(t.int())
		case 4:
			c.codec = t.int()
		case 5:
			c.values = t.int64()
		case 6:
			c.uncompressed = t.int64()
		case 7:
			c.size = t.int64()
		case 9:
			c.start = t.int64()
		case 11:
			dictionary = t.int64()
		case 12:
			c.parseStatistics(t)
		case 13:
			for range t.elements() {
				c.parseEncodingStats(t)
			}
		}
	}
	if dictionary > 0 && (dictionary < c.start || c.start == 0) {
		c.start = dictionary
	}
}

func (c *chunk) parseEncodingStats(t *thrift) {
	kind := -1
	for id := range t.fields() {
		if id == 1 {
			kind = t.int()
		} else if id == 2 && (kind == pageData || kind == pageDataV2) {
			c.encodings |= 1 << uint(t.int())
		}
	}
}

func (c *chunk) parseStatistics(t *thrift) {
	for id := range t.fields() {
		switch id {
		case 1:
			c.oldUpper = t.bytes()
		case 2:
			c.oldLower = t.bytes()
		case 3:
			c.nulls = t.int64()
		case 5:
			c.upper = t.bytes()
		case 6:
			c.lower = t.bytes()
		}
	}
}
