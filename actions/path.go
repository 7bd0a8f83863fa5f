package actions

import "strings"

// EncodePath turns a file's path, relative to the table's root, into the form
// that the log stores. Folder "p=a%3Ab" is logged as "p=a%253Ab".
//
// It escapes what Spark and delta-rs escape and no more, since delta-rs spells a
// path afresh when it removes the file, and both compare paths as they are spelled.
func EncodePath(path string) string {
	const hex = "0123456789ABCDEF"
	var b strings.Builder
	b.Grow(len(path))
	for i := range len(path) {
		c := path[i]
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
			strings.IndexByte("/=-_.~!$&'()*+,;@", c) >= 0 {
			b.WriteByte(c)
		} else {
			b.Write([]byte{'%', hex[c>>4], hex[c&15]})
		}
	}
	return b.String()
}

// DecodePath undoes a logged path's URI encoding, once. A plus sign stays a
// plus sign, and so does a percent sign that starts no escape.
func DecodePath(logged string) string {
	if strings.IndexByte(logged, '%') < 0 {
		return logged
	}
	out := make([]byte, 0, len(logged))
	for i := 0; i < len(logged); i++ {
		c := logged[i]
		if c == '%' && i+2 < len(logged) {
			if high, low := unhex(logged[i+1]), unhex(logged[i+2]); high >= 0 && low >= 0 {
				c = byte(high<<4 | low)
				i += 2
			}
		}
		out = append(out, c)
	}
	return string(out)
}

func unhex(c byte) int {
	switch {
	case '0' <= c && c <= '9':
		return int(c - '0')
	case 'a' <= c && c <= 'f':
		return int(c-'a') + 10
	case 'A' <= c && c <= 'F':
		return int(c-'A') + 10
	}
	return -1
}

// CanonicalPath gives the spellings of one logged path a single form, for
// comparison: decoded, with "file:///a" and "file:/a" as "/a", and "s3a://" as
// "s3://". A relative path stays relative.
func CanonicalPath(logged string) string {
	switch {
	case strings.HasPrefix(logged, "file:///"):
		logged = logged[len("file://"):]
	case strings.HasPrefix(logged, "file:/") && !strings.HasPrefix(logged, "file://"):
		logged = logged[len("file:"):]
	case strings.HasPrefix(logged, "s3a://"), strings.HasPrefix(logged, "s3n://"):
		logged = "s3" + logged[len("s3a"):]
	}
	return DecodePath(logged)
}
