package ingest

import (
	"bytes"
	"slices"
)

// jsonSplitter finds the objects of a JSON file: one after another, or in
// arrays. What is inside them is checked later, on every core.
type jsonSplitter struct {
	inArray bool
	// maxRows bounds a chunk, since a short row can have many null columns.
	maxRows int
}

func (s *jsonSplitter) split(c *chunk) (int, *problem) {
	data := c.data
	for i := 0; i < len(data); {
		switch ch := data[i]; {
		case ch == '\r' && i+1 == len(data) && !c.last:
			return i, nil // it may be half of a CRLF
		case ch == ' ', ch == '\t', ch == '\n', ch == '\r', ch == ',', ch == 0x1E:
			i++
		case ch == '{' && len(c.records) == s.maxRows:
			return i, nil
		case ch == '{':
			end := objectEnd(data, i)
			if end < 0 && !c.last {
				return i, nil
			}
			if end < 0 {
				end = len(data)
			}
			c.records, i = append(c.records, [2]int32{int32(i), int32(end)}), end
		case ch == '[' && !s.inArray, ch == ']' && s.inArray:
			s.inArray = !s.inArray
			i++
		default:
			line := data[i : i+skipLines(data[i:], 1)]
			if i+len(line) == len(data) && !c.last {
				return i, nil
			}
			if hasPrefix(line, utf8BOM) {
				line = line[:len(utf8BOM)]
			} else if !isJSONRemark(line) {
				return i, problemf("each row must be a JSON object, but here is %s", show(bytes.TrimSpace(line)))
			}
			i += len(line)
		}
	}
	if c.last && s.inArray {
		return len(data), problemf("the file ends before its array is closed").withHint("it may have been cut short")
	}
	return len(data), nil
}

// isJSONRemark reports whether a line between rows is a comment or a code fence.
func isJSONRemark(line []byte) bool { return hasPrefix(line, "//") || hasPrefix(line, "```") }

// objectEnd returns the offset after the object that starts at i, or -1. A line
// break inside a string ends it early, so that the error is reported there.
func objectEnd(data []byte, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		case '"':
			if i = stringEnd(data, i); i < len(data) && data[i] == '\n' {
				return i + 1
			}
		}
	}
	return -1
}

// quoteNonFinite puts quotes around the NaN and Infinity that Python writes bare.
func (c *chunk) quoteNonFinite() {
	if !bytes.Contains(c.data, []byte("NaN")) && !bytes.Contains(c.data, []byte("Infinity")) {
		return
	}
	data, out, copied := c.data, make([]byte, 0, cap(c.data)), 0
	for r, span := range c.records {
		c.records[r][0] += int32(len(out) - copied)
		for i := int(span[0]); i < int(span[1]); i++ {
			if data[i] == '"' {
				i = stringEnd(data, i)
				continue
			}
			for _, word := range nonFiniteWords {
				if data[i] == word[0] && hasPrefix(data[i:], word) {
					out = append(append(append(append(out, data[copied:i]...), '"'), word...), '"')
					copied = i + len(word)
					i = copied - 1
					break
				}
			}
		}
		c.records[r][1] += int32(len(out) - copied)
	}
	c.data = append(out, data[copied:]...)
}

var nonFiniteWords = [...]string{"NaN", "Infinity", "-Infinity"}

func isNonFinite(s []byte) bool { return slices.Contains(nonFiniteWords[:], view(s)) }

// stringEnd returns the offset of the quote or line break that ends the string at i.
func stringEnd(data []byte, i int) int {
	for i++; i < len(data) && data[i] != '"' && data[i] != '\n'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}
