package sql

// Keys of a field's metadata, as Spark writes them.
const (
	commentKey      = "comment"
	declaredTypeKey = "__CHAR_VARCHAR_TYPE_STRING"
)
