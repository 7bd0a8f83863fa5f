package columnar

import (
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/internal/errs"
)

// PartitionColumn returns a column that holds a logged partition value n times.
// The empty string is null, and a timestamp without a zone is in UTC. The
// caller releases the result.
func PartitionColumn(mem memory.Allocator, dt actions.DataType, value string, n int) (arrow.Array, error) {
	to := ArrowType(dt)
	v, err := ParsePartitionValue(to, value)
	if err != nil {
		return nil, err
	}
	return Repeat(mem, to, v, n)
}

// ParsePartitionValue reads a logged partition value. One that is not of its
// column's type is ErrCorrupt.
func ParsePartitionValue(dt arrow.DataType, value string) (Value, error) {
	if value == "" || dt.ID() == arrow.NULL {
		return Value{Null: true}, nil
	}
	if v, ok := ParseValue(dt, value); ok {
		return v, nil
	}
	// Some writers log the folder's name for null. Only a string could mean it literally.
	if value == "__HIVE_DEFAULT_PARTITION__" {
		return Value{Null: true}, nil
	}
	return Value{}, errs.New(errs.ErrCorrupt, "the partition value %.100q is not a valid %s", value, typeName(dt))
}

// PartitionValue returns the text under which the log records a row of a
// canonical column. Null gives "", and so does an empty string, which Delta
// cannot tell from it. The result does not share the array's memory.
func PartitionValue(arr arrow.Array, row int) (string, error) {
	if IsNull(arr, row) {
		return "", nil
	}
	read := validValues(arr)
	if read == nil {
		return "", errs.New(errs.ErrInvalidArgument, "a table cannot be partitioned by a column of type %s", typeName(arr.DataType()))
	}
	v := read(row)
	if !utf8.ValidString(v.Text) {
		return "", errs.New(errs.ErrInvalidData, "the partition value %.100q is not UTF-8, so the log cannot hold it", v.Text)
	}
	if v.Float == 0 {
		v.Float = 0 // The two zeros are one partition.
	}
	v.Text = strings.Clone(v.Text)
	return FormatValue(arr.DataType(), v), nil
}
