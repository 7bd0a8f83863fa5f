package ingest

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/deltactl/deltactl/internal/errs"
)

const (
	peekBytes = 4096
	utf8BOM   = "\xEF\xBB\xBF"
)

// stream is the content of a source, decompressed.
type stream struct {
	*bufio.Reader
	compressed bool
	close      func()
}

// head returns the first bytes without consuming them. A failure to read shows again later.
func (s *stream) head() []byte {
	head, _ := s.Peek(peekBytes)
	return head
}

func (s *stream) wrap(r io.Reader) { s.Reader = bufio.NewReaderSize(&stickyReader{r: r}, peekBytes) }

// stickyReader repeats its first error, which bufio reports only once.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// openStream recognises compression by content, whatever the name says.
func openStream(ctx context.Context, src *source) (*stream, error) {
	raw, err := src.open(ctx)
	if err != nil {
		return nil, err
	}
	s := &stream{close: func() { _ = raw.Close() }, compressed: true}
	s.wrap(raw)
	switch head := s.head(); {
	case hasPrefix(head, "\x1F\x8B"):
		var r *gzip.Reader
		if r, err = gzip.NewReader(s.Reader); err == nil {
			s.wrap(r)
		}
	case hasPrefix(head, "\x28\xB5\x2F\xFD"), len(head) > 4 && head[0]&0xF0 == 0x50 && hasPrefix(head[1:], "\x2A\x4D\x18"):
		var r *zstd.Decoder
		if r, err = zstd.NewReader(s.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(256<<20)); err == nil {
			s.wrap(r)
			s.close = func() { r.Close(); _ = raw.Close() }
		}
	case hasPrefix(head, "BZh") && len(head) > 10 && hasPrefix(head[4:], "1AY&SY"):
		s.wrap(bzip2.NewReader(s.Reader))
	default:
		s.compressed = false
	}
	if err != nil {
		s.close()
		return nil, readError(src, err)
	}
	return s, nil
}

func readError(src *source, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errs.New(errs.ErrInvalidData, "%s is cut short: %w", src.name, err)
	}
	return fmt.Errorf("reading %s: %w", src.name, err)
}

// decode turns the stream into UTF-8 without a byte-order mark. A nil enc is UTF-8.
func (s *stream) decode(enc encoding.Encoding) {
	if enc != nil {
		s.wrap(enc.NewDecoder().Reader(s.Reader))
	}
	for hasPrefix(s.head(), utf8BOM) {
		_, _ = s.Discard(len(utf8BOM))
	}
}

func encodingNamed(name string) (encoding.Encoding, error) {
	enc, err := htmlindex.Get(name)
	if err != nil || enc == encoding.Replacement {
		return nil, errs.WithHint(usagef("unknown encoding %q", name), "names are like utf-8, utf-16le, windows-1252, iso-8859-2, shift_jis and gbk")
	}
	if enc == unicode.UTF8 {
		return nil, nil
	}
	return enc, nil
}

// markedEncoding recognises an encoding by its byte-order mark, or UTF-16 by its zeros.
func markedEncoding(head []byte) (enc encoding.Encoding, ok bool) {
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case hasPrefix(head, utf8BOM):
		return nil, true
	case hasPrefix(head, "\xFF\xFE\x00\x00"), hasPrefix(head, "\x00\x00\xFE\xFF"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), true
	case hasPrefix(head, "\xFF\xFE"), zeros[1] > len(head)/4 && zeros[0] <= zeros[1]/8:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), true
	case hasPrefix(head, "\xFE\xFF"), zeros[0] > len(head)/4 && zeros[1] <= zeros[0]/8:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), true
	}
	return nil, false
}

// guessEncoding tells Windows-1252 from UTF-8, which it returns as nil. Western
// text has its accents one at a time: bytes that come in runs are some other
// script, and are left to fail as UTF-8 rather than turn into nonsense.
func guessEncoding(ctx context.Context, r io.Reader) (encoding.Encoding, error) {
	var valid, invalid, inRuns, run int
	buf, kept := make([]byte, 64<<10), 0
	for {
		n, err := io.ReadFull(r, buf[kept:])
		data := buf[:kept+n]
		for len(data) > 0 && (err != nil || utf8.FullRune(data)) {
			if data[0] < utf8.RuneSelf {
				data, run = data[1:], 0
				continue
			}
			c, size := utf8.DecodeRune(data)
			if c == utf8.RuneError && size == 1 {
				invalid++
			} else {
				valid++
			}
			if run += size; run >= 3 {
				inRuns++
			}
			data = data[size:]
		}
		kept = copy(buf, data)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
		case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
			return nil, err
		case invalid > 20*valid && inRuns*5 < invalid:
			return charmap.Windows1252, nil
		default:
			return nil, nil
		}
	}
}

// firstInvalid returns the offset of the first byte that is not UTF-8, or -1.
// In decoded text, that is what the decoder put for bytes that it did not know.
func firstInvalid(data []byte, decoded bool) int {
	if decoded {
		return bytes.Index(data, []byte("\uFFFD"))
	}
	if utf8.Valid(data) {
		return -1
	}
	for i := 0; ; {
		c, size := utf8.DecodeRune(data[i:])
		if c == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
}

// findGarbled returns the offset of something that UTF-8's Western letters and
// punctuation turn into when they are decoded as Windows-1252, or -1.
func findGarbled(data []byte) int {
	// Each sign is sought by a byte that the common accents lack.
	for _, sign := range [...]struct {
		text string
		rare int
	}{{"Â", 1}, {"Ã", 1}, {"â€", 3}} {
		for at := 0; at+len(sign.text) < len(data); at++ {
			skip := bytes.IndexByte(data[at+sign.rare:], sign.text[sign.rare])
			if skip < 0 {
				break
			}
			at += skip
			if end := at + len(sign.text); end < len(data) && data[end] >= utf8.RuneSelf && hasPrefix(data[at:], sign.text) {
				return at
			}
		}
	}
	return -1
}
