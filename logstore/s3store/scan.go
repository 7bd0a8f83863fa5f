package s3store

import (
	"bytes"
	"strings"
	"time"

	"github.com/deltactl/deltactl/logstore"
)

// scanListing is a fast decodeListing for the replies that servers really send:
// one unbroken run of <Contents> elements, directly under the root, in plain
// ASCII. It reads that run itself and leaves the rest to decodeListing. It
// returns false for anything else.
func scanListing(data []byte) (listing, bool) {
	start := bytes.Index(data, []byte("<Contents>"))
	if start < 0 || !underRoot(data[:start]) {
		return listing{}, false
	}
	s := scanner{rest: data[start:]}
	s.kept.Grow(len(data) / 3)
	objects := make([]logstore.Object, 0, min(len(data)/150, 1000))
	for s.skip("<Contents>") {
		obj, ok := s.object()
		if !ok {
			return listing{}, false
		}
		objects = append(objects, obj)
	}
	// An element in the run's place keeps the text around it apart.
	l, err := decodeListing(bytes.Join([][]byte{data[:start], s.rest}, []byte("<_/>")))
	if err != nil || len(l.objects) > 0 {
		return listing{}, false
	}
	l.objects = objects
	return l, true
}

// underRoot reports whether what follows head, if the whole is well-formed, is
// a child of the root element.
func underRoot(head []byte) bool {
	depth := 0
	for first := true; ; first = false {
		_, rest, found := bytes.Cut(head, []byte("<"))
		if !found {
			return depth == 1
		}
		tag, rest, found := bytes.Cut(rest, []byte(">"))
		switch {
		case !found || len(tag) == 0 || tag[0] == '!' || bytes.IndexByte(tag, '\'') >= 0 || bytes.Count(tag, []byte(`"`))%2 != 0:
			return false
		case tag[0] == '?':
			if !first || len(tag) < 2 || tag[len(tag)-1] != '?' {
				return false
			}
		case tag[0] == '/':
			if depth--; depth < 1 {
				return false
			}
		case tag[len(tag)-1] != '/':
			depth++
		case depth == 0:
			return false
		}
		head = rest
	}
}

type scanner struct {
	rest []byte
	kept strings.Builder // the page's keys and ETags, in one allocation
}

func (s *scanner) skip(token string) bool {
	if len(s.rest) < len(token) || string(s.rest[:len(token)]) != token {
		return false
	}
	s.rest = s.rest[len(token):]
	return true
}

// plain marks the bytes that stand for themselves in XML text, and need no care.
var plain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = !strings.ContainsRune(`<>&"`, c)
	}
	return table
}()

// text consumes plain bytes.
func (s *scanner) text() []byte {
	rest, n := s.rest, 0
	for n < len(rest) && plain[rest[n]] {
		n++
	}
	s.rest = rest[n:]
	return rest[:n]
}

func (s *scanner) keep(text []byte) string {
	start := s.kept.Len()
	s.kept.Write(text)
	return s.kept.String()[start:]
}

func (s *scanner) quote() bool { return s.skip("&quot;") || s.skip("&#34;") || s.skip(`"`) }

// object consumes the children of a <Contents> element, and its end tag.
func (s *scanner) object() (obj logstore.Object, ok bool) {
	for ok = true; ok; {
		switch {
		case s.skip("<Key>"):
			obj.Key = s.keep(s.text())
			ok = s.skip("</Key>")
		case s.skip("<LastModified>"):
			ok = obj.ModTime.UnmarshalText(s.text()) == nil && s.skip("</LastModified>")
		case s.skip("<ETag>"):
			s.quote()
			obj.ETag = s.keep(s.text())
			s.quote()
			ok = s.skip("</ETag>")
		case s.skip("<Size>"):
			obj.Size, ok = decimal(s.text())
			ok = ok && s.skip("</Size>")
		case s.skip("</Contents>"):
			obj.ModTime = obj.ModTime.In(time.UTC)
			return obj, obj.Key != "" && !obj.ModTime.IsZero()
		default:
			ok = s.ignore(0)
		}
	}
	return obj, false
}

// ignore consumes an element that we have no use for, such as <Owner>.
func (s *scanner) ignore(depth int) bool {
	if depth > 2 || !s.skip("<") {
		return false
	}
	n := 0
	for n < len(s.rest) && 'a' <= s.rest[n]|0x20 && s.rest[n]|0x20 <= 'z' {
		n++
	}
	name := s.rest[:n]
	if s.rest = s.rest[n:]; n == 0 || !s.skip(">") {
		return false
	}
	for s.text(); !s.skip("</"); s.text() {
		if !s.ignore(depth + 1) {
			return false
		}
	}
	var closed bool
	s.rest, closed = bytes.CutPrefix(s.rest, name)
	return closed && s.skip(">")
}

func decimal(digits []byte) (n int64, ok bool) {
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(digits) > 0 && len(digits) <= 18
}
