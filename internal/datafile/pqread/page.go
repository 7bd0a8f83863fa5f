package pqread

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/pqcodec"
)

const (
	pageData       = 0
	pageDictionary = 2
	pageDataV2     = 3
)

// trustedPageSize is the most that is allocated on a page header's word alone.
// A larger page must also fit the size that the footer gives its chunk.
const trustedPageSize = 8 << 20

type pageHeader struct {
	kind                     int
	size, uncompressed       int
	checksum                 uint32
	hasChecksum              bool
	values, encoding         int
	defEncoding, repEncoding int
	// A V2 page keeps its levels, of these sizes, outside the compression.
	defSize, repSize int
	raw              bool

	length int // of the header itself
}

func parsePageHeader(data []byte) (pageHeader, error) {
	t := newThrift(data)
	h := pageHeader{kind: -1, size: -1, values: -1}
	for id := range t.fields() {
		switch id {
		case 1:
			h.kind = t.int()
		case 2:
			h.uncompressed = t.int()
		case 3:
			h.size = t.int()
		case 4:
			h.checksum, h.hasChecksum = uint32(t.int()), true
		case 5, 7, 8:
			h.parseDetails(&t, id)
		}
	}
	h.length = len(data) - len(t.data)
	return h, t.err
}

// parseDetails reads the header of a data page (5), a dictionary page (7) or a V2 data page (8).
func (h *pageHeader) parseDetails(t *thrift, of int) {
	for id := range t.fields() {
		switch {
		case id == 1:
			h.values = t.int()
		case id == 2 && of != 8, id == 4 && of == 8:
			h.encoding = t.int()
		case id == 3 && of == 5:
			h.defEncoding = t.int()
		case id == 4 && of == 5:
			h.repEncoding = t.int()
		case id == 5 && of == 8:
			h.defSize = t.int()
		case id == 6 && of == 8:
			h.repSize = t.int()
		case id == 7 && of == 8:
			h.raw = !t.bool()
		}
	}
}

// peekHeader parses the next page's header without moving past it.
func (c *cursor) peekHeader() (pageHeader, error) {
	w := &c.window
	if w.at >= w.end {
		return pageHeader{}, corrupt("it has fewer values than the footer claims")
	}
	for want := int64(1); ; {
		data, err := w.peek(int(min(want, w.end-w.at)))
		if err != nil {
			return pageHeader{}, err
		}
		h, err := parsePageHeader(data)
		if errors.Is(err, errThriftShort) && int64(len(data)) < min(w.end-w.at, 64<<20) {
			want = 2 * int64(len(data))
			continue
		}
		if err != nil {
			return h, corrupt("a page header cannot be decoded: %v", err)
		}
		known := h.kind == pageData || h.kind == pageDictionary || h.kind == pageDataV2
		if h.kind < 0 || h.size < 0 || h.uncompressed < 0 || h.defSize < 0 || h.repSize < 0 || known && h.values < 0 ||
			int64(h.size) > w.end-w.at-int64(h.length) || h.defSize+h.repSize > min(h.size, h.uncompressed) ||
			int64(h.uncompressed) > max(trustedPageSize, c.chunk.uncompressed) ||
			known && h.kind != pageDictionary && int64(h.values) > c.unread {
			return h, corrupt("a page header gives impossible sizes")
		}
		if max(h.size, h.uncompressed) > maxPageSize {
			return h, corrupt("a page is larger than the limit of %d bytes", maxPageSize)
		}
		return h, nil
	}
}

// readBody moves past a page and returns its stored bytes, checked.
func (c *cursor) readBody(h *pageHeader) ([]byte, error) {
	data, err := c.window.peek(h.length + h.size)
	if err != nil {
		return nil, err
	}
	body := data[h.length : h.length+h.size]
	c.window.advance(h.length + h.size)
	c.window.readAhead(h.size)
	if h.hasChecksum && crc32.ChecksumIEEE(body) != h.checksum {
		return nil, corrupt("a page does not match its checksum")
	}
	return body, nil
}

// nextPage opens the next data page. In a column without repetition it first
// passes over whole pages among the next skip rows, and returns their rows.
func (c *cursor) nextPage(skip int64) (skipped int64, err error) {
	for {
		h, err := c.peekHeader()
		if err != nil {
			return 0, err
		}
		isData := h.kind == pageData || h.kind == pageDataV2
		switch {
		case h.kind == pageDictionary:
			if err := c.readDictionary(&h); err != nil {
				return 0, err
			}
		case !isData:
			c.window.advance(h.length + h.size)
		case int64(h.values) <= skip-skipped:
			c.window.advance(h.length + h.size)
			skipped, c.unread = skipped+int64(h.values), c.unread-int64(h.values)
		default:
			c.left, c.unread = h.values, c.unread-int64(h.values)
			return skipped, c.openPage(&h)
		}
	}
}

func (c *cursor) openPage(h *pageHeader) error {
	data, err := c.readBody(h)
	if err != nil {
		return err
	}
	var reps, defs []byte
	levels := h.repSize + h.defSize
	reps, defs, data = data[:h.repSize], data[h.repSize:levels], data[levels:]
	if c.chunk.codec != pqcodec.None && !h.raw && len(data) > 0 {
		c.page = renew(c.page, h.uncompressed-levels)
		if err := pqcodec.Decompress(c.chunk.codec, c.page, data); err != nil {
			return err
		}
		data = c.page
	}
	if h.kind == pageData && c.leaf.rep > 0 {
		if reps, data, err = cutRuns(data, h.repEncoding); err != nil {
			return err
		}
	}
	if h.kind == pageData && c.leaf.def > 0 {
		if defs, data, err = cutRuns(data, h.defEncoding); err != nil {
			return err
		}
	}
	c.repRuns = hybrid{data: reps, width: bits.Len8(c.leaf.rep)}
	c.defRuns = hybrid{data: defs, width: bits.Len8(c.leaf.def)}
	if c.levelsOnly {
		return nil
	}
	return c.openValues(h, data)
}

// cutRuns splits off hybrid runs that are preceded by their size.
func cutRuns(data []byte, encoding int) (runs, rest []byte, err error) {
	if encoding != encodingRLE {
		return nil, nil, errs.Unsupported("Parquet BIT_PACKED levels", "rewrite the file with a current writer")
	}
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, shortPage()
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// openValues leaves a page's values either in c.plain or in c.valueRuns.
func (c *cursor) openValues(h *pageHeader, data []byte) (err error) {
	c.plain, c.valueRuns = nil, hybrid{}
	c.indexed = h.encoding == encodingDictionary || h.encoding == encodingPlainDictionary
	switch {
	case c.chunk.encodings != 0 && c.chunk.encodings>>uint(h.encoding)&1 == 0:
		err = corrupt("a page's header contradicts the footer")
	case len(data) == 0: // every value is null
	case c.leaf.physical == typeBoolean && h.encoding == encodingPlain:
		c.valueRuns = hybrid{width: 1, packed: data, left: len(data) * 8}
	case c.leaf.physical == typeBoolean && h.encoding == encodingRLE:
		c.valueRuns.width = 1
		c.valueRuns.data, _, err = cutRuns(data, encodingRLE)
	case c.leaf.physical == typeBoolean:
		err = errs.Unsupported("Parquet boolean encoding", "encoding %d is not known for booleans", h.encoding)
	case c.indexed && data[0] > 32:
		err = corrupt("a page has dictionary indexes of %d bits", data[0])
	case c.indexed:
		c.valueRuns = hybrid{data: data[1:], width: int(data[0])}
	case h.encoding == encodingPlain:
		c.plain = data
	default:
		scratch.Free(c.transcoded)
		c.transcoded, err = transcode(c.leaf, h.encoding, data, h.values)
		c.plain = c.transcoded
	}
	return err
}

func (c *cursor) readDictionary(h *pageHeader) error {
	body, err := c.readBody(h)
	if err != nil || c.levelsOnly {
		return err
	}
	if c.dictionary != nil || h.encoding != encodingPlain && h.encoding != encodingPlainDictionary {
		return corrupt("it has an invalid dictionary page")
	}
	if c.chunk.codec == pqcodec.None || len(body) == 0 {
		c.dictionary = append(scratch.Allocate(len(body))[:0], body...)
	} else {
		c.dictionary = scratch.Allocate(h.uncompressed)
		if err := pqcodec.Decompress(c.chunk.codec, c.dictionary, body); err != nil {
			return err
		}
	}
	width := c.leaf.width()
	if width > 0 {
		if h.values > len(c.dictionary)/width {
			return shortPage()
		}
		c.dictionary = c.dictionary[:h.values*width]
		return nil
	}
	if h.values > len(c.dictionary)/4 {
		return shortPage()
	}
	c.entries = scratch.Allocate(h.values * 8)
	entries, at := view[entry](c.entries), 0
	for i := range entries {
		if at+4 > len(c.dictionary) {
			return shortPage()
		}
		length := binary.LittleEndian.Uint32(c.dictionary[at:])
		if int64(length) > int64(len(c.dictionary)-at-4) {
			return shortPage()
		}
		entries[i] = entry{start: uint32(at + 4), length: length}
		c.longest = max(c.longest, int(length))
		at += 4 + int(length)
	}
	return nil
}
