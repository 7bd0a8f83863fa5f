// Package limit holds the bounds on a log's content that several packages
// enforce. They are not public, so that a release can raise them.
package limit

const (
	// LineBytes is the length of the longest log line that is read. The longest
	// real lines are schemas of tens of thousands of columns, at a few megabytes.
	LineBytes = 256 << 20
	// SchemaDepth is the deepest nesting of structs, arrays and maps that is read.
	SchemaDepth = 128
)
