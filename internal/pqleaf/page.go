package pqleaf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

var errShortPage = errors.New("a page is cut short")

// page is a page's header and the place of its body.
type page struct {
	format.PageHeader
	offset int64
}

// nextPage moves to the start of the next data page. Where rows can be counted
// from headers, it passes over pages that end before row without reading them.
func (c *Column) nextPage(row int) bool {
	c.first += c.rows
	c.rows, c.direct, c.entries, c.entry, c.value = 0, 0, 0, 0, 0
	for c.group.err == nil {
		if c.left <= 0 || c.offset >= c.chunk.end {
			c.fail(errors.New("it ends before its row group does"))
			break
		}
		p, ok := c.readHeader()
		if !ok {
			break
		}
		var entries int
		switch p.Type {
		case format.DictionaryPage:
			c.dictionaryAt = p
			if c.group.remote { // its bytes will not be kept
				c.loadDictionary()
			}
			continue
		case format.DataPage:
			entries = int(p.DataPageHeader.V.NumValues)
		case format.DataPageV2:
			entries = int(p.DataPageHeaderV2.V.NumValues)
		default:
			continue
		}
		if entries < 0 || entries > maxPageEntries || int64(entries) > c.left {
			c.fail(fmt.Errorf("a page claims %d values", entries))
			break
		}
		if c.left -= int64(entries); c.left > 0 && c.offset == c.chunk.end {
			c.fail(errors.New("its pages hold fewer values than the footer says"))
			break
		}
		if entries == 0 || c.leaf.Rep == 0 && c.first+entries <= row {
			c.first += entries
			continue
		}
		if body, ok := c.readBody(p); ok {
			c.fail(c.decodePage(p, body, entries))
		}
		break
	}
	if c.group.err != nil {
		c.rows, c.direct, c.entries = 0, 0, 0
	}
	return c.group.err == nil
}

func (c *Column) fail(err error) {
	if err != nil {
		c.group.Fail("column %s: %w", c.leaf.Path(), err)
	}
}

// read fills c.raw.
func (c *Column) read(off int64, n int) bool {
	c.raw = sized(c.raw, n)
	if err := c.group.read(c, c.raw, off); err != nil && c.group.err == nil {
		c.group.err = err
	}
	return c.group.err == nil
}

// readHeader reads the header at c.offset and moves that past the page.
func (c *Column) readHeader() (*page, bool) {
	rest := c.chunk.end - c.offset
	for n := int64(2 << 10); ; n *= 16 {
		if !c.read(c.offset, int(min(n, rest))) {
			return nil, false
		}
		p := new(page)
		length, err := decodeThrift(c.raw, &p.PageHeader)
		if err != nil {
			if n < rest && n < maxHeaderBytes {
				continue // statistics can make a header long
			}
			c.fail(fmt.Errorf("page header: %w", err))
			return nil, false
		}
		p.offset = c.offset + int64(length)
		c.offset = p.offset + int64(p.CompressedPageSize)
		if p.CompressedPageSize < 0 || c.offset > c.chunk.end || p.UncompressedPageSize < 0 || p.UncompressedPageSize > maxPageBytes {
			c.fail(fmt.Errorf("a page claims %d bytes, %d when compressed", p.UncompressedPageSize, p.CompressedPageSize))
			return nil, false
		}
		return p, true
	}
}

func (c *Column) readBody(p *page) ([]byte, bool) {
	if !c.read(p.offset, int(p.CompressedPageSize)) {
		return nil, false
	}
	if p.CRC != 0 && crc32.ChecksumIEEE(c.raw) != uint32(p.CRC) {
		c.fail(errors.New("a page does not match its checksum"))
		return nil, false
	}
	return c.raw, true
}

// loadDictionary decodes the dictionary page. It overwrites c.raw.
func (c *Column) loadDictionary() {
	p := c.dictionaryAt
	c.dictionaryAt = nil
	body, ok := c.readBody(p)
	if !ok {
		return
	}
	n := int(p.DictionaryPageHeader.V.NumValues)
	if n < 0 || n > maxPageEntries {
		c.fail(fmt.Errorf("its dictionary claims %d values", n))
		return
	}
	var err error
	if c.dictionaryPage, err = decompress(c.chunk.codec, c.dictionaryPage, body, int(p.UncompressedPageSize)); err == nil {
		err = c.dictionary.decode(c.leaf, format.Plain, c.dictionaryPage, n)
	}
	c.fail(err)
}

func (c *Column) decodePage(p *page, body []byte, entries int) (err error) {
	var reps, defs []byte
	var encoding format.Encoding
	if p.Type == format.DataPage {
		h := &p.DataPageHeader.V
		encoding = h.Encoding
		if c.plain, err = decompress(c.chunk.codec, c.plain, body, int(p.UncompressedPageSize)); err != nil {
			return err
		}
		if reps, body, err = cutLevels(c.plain, c.leaf.Rep, h.RepetitionLevelEncoding); err != nil {
			return err
		}
		if defs, body, err = cutLevels(body, c.leaf.Def, h.DefinitionLevelEncoding); err != nil {
			return err
		}
	} else {
		h := &p.DataPageHeaderV2.V
		encoding = h.Encoding
		r, d := int(h.RepetitionLevelsByteLength), int(h.DefinitionLevelsByteLength)
		if r < 0 || d < 0 || r+d > len(body) || r+d > int(p.UncompressedPageSize) {
			return errShortPage
		}
		reps, defs, body = body[:r], body[r:r+d], body[r+d:]
		codec := c.chunk.codec
		if h.IsCompressed.Valid && !h.IsCompressed.V {
			codec = format.Uncompressed
		}
		if c.plain, err = decompress(codec, c.plain, body, int(p.UncompressedPageSize)-r-d); err != nil {
			return err
		}
		body = c.plain
	}

	var present int
	if c.reps, c.rows, err = decodeLevels(c.reps, reps, c.leaf.Rep, 0, entries); err != nil {
		return err
	}
	if c.defs, present, err = decodeLevels(c.defs, defs, c.leaf.Def, c.leaf.Def, entries); err != nil {
		return err
	}
	if c.left == 0 && c.first+c.rows != c.group.NumRows() {
		return fmt.Errorf("it has %d rows in a group of %d", c.first+c.rows, c.group.NumRows())
	}
	c.entries, c.row = entries, c.first
	if len(c.reps) > 0 && c.reps[0] != 0 {
		c.row--
	}
	if len(c.reps) == 0 && len(c.defs) == 0 {
		c.direct = entries
	}
	return c.decodeValues(encoding, body, present)
}

func (c *Column) decodeValues(encoding format.Encoding, body []byte, n int) (err error) {
	if c.chunk.encodings != nil && !slices.Contains(c.chunk.encodings, encoding) {
		return errors.New("a page's header contradicts the footer")
	}
	c.coded = encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // Spark still writes it
	switch {
	case n == 0:
		return nil
	case !c.coded:
		return c.values.decode(c.leaf, encoding, body, n)
	case len(body) == 0:
		return errShortPage
	}
	if c.dictionaryAt != nil {
		c.loadDictionary()
	}
	if c.indexes, err = decodeHybrid(c.indexes, body[1:], int(body[0]), n); err != nil {
		return err
	}
	for _, i := range c.indexes {
		if i >= uint32(c.dictionary.count) {
			return errors.New("a page refers beyond the dictionary")
		}
	}
	return nil
}

// cutLevels splits the levels off the front of a version 1 page.
func cutLevels(body []byte, highest uint8, encoding format.Encoding) (levels, rest []byte, err error) {
	switch {
	case highest == 0:
		return nil, body, nil
	case encoding != format.RLE:
		return nil, nil, fmt.Errorf("its levels have the encoding %s", encoding)
	case len(body) < 4 || int64(binary.LittleEndian.Uint32(body)) > int64(len(body)-4):
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(body))
	return body[4:end], body[end:], nil
}

// decodeLevels decodes n levels and counts those that equal usual. If all do,
// the result is empty.
func decodeLevels(dst, src []byte, highest, usual uint8, n int) (levels []uint8, count int, err error) {
	if highest == 0 {
		return dst[:0], n, nil
	}
	if run, k := binary.Uvarint(src); k > 0 && k < len(src) && run == uint64(n)<<1 && src[k] == usual {
		return dst[:0], n, nil
	}
	if dst, err = decodeHybrid(dst, src, bits.Len8(highest), n); err != nil {
		return nil, 0, err
	}
	if count = bytes.Count(dst, []byte{usual}); count == n {
		dst = dst[:0]
	}
	return dst, count, nil
}
