package ingest

import "bytes"

// jsonSplitter finds the objects of a JSON file: one after another, or in
// arrays. What is inside them is checked later, on every core.
type jsonSplitter struct {
	inArray bool
}

func (s *jsonSplitter) split(c *chunk) (int, *problem) {
	data := c.data
	for i := 0; i < len(data); {
		switch ch := data[i]; {
		case ch == '\r' && i+1 == len(data) && !c.last:
			return i, nil // it may be half of a CRLF
		case ch == ' ', ch == '\t', ch == '\n', ch == '\r', ch == ',', ch == 0x1E:
			i++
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
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				} else if data[i] == '\n' {
					return i + 1
				}
			}
		}
	}
	return -1
}
