package ingest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/deltactl/deltactl/actions"
)

// parquetOf returns a file of two rows, with the columns id and v.
func parquetOf(physical parquet.Type, meaning schema.LogicalType, values any) string {
	required := parquet.Repetitions.Required
	var out bytes.Buffer
	w := pqfile.NewParquetWriter(&out, must(schema.NewGroupNode("root", required, schema.FieldList{
		schema.NewInt32Node("id", required, -1), must(schema.NewPrimitiveNodeLogical("v", required, meaning, physical, 2, -1)),
	}, -1)))
	g := must(w.AppendRowGroupChecked())
	for _, values := range []any{[]int32{1, 2}, values} {
		switch c := must(g.NextColumn()).(type) {
		case *pqfile.Int32ColumnChunkWriter:
			must(c.WriteBatch(values.([]int32), nil, nil))
		case *pqfile.Int96ColumnChunkWriter:
			must(c.WriteBatch(values.([]parquet.Int96), nil, nil))
		case *pqfile.ByteArrayColumnChunkWriter:
			must(c.WriteBatch(values.([]parquet.ByteArray), nil, nil))
		case *pqfile.FixedLenByteArrayColumnChunkWriter:
			must(c.WriteBatch(values.([]parquet.FixedLenByteArray), nil, nil))
		}
	}
	return must(&out, errors.Join(g.Close(), w.Close())).String()
}

func TestParquetValuesAreKeptOrRefused(t *testing.T) {
	int96 := func(nanos uint64) string {
		var v parquet.Int96
		binary.LittleEndian.PutUint64(v[:], nanos)
		binary.LittleEndian.PutUint32(v[8:], 2440588)
		return parquetOf(parquet.Types.Int96, nil, []parquet.Int96{v, v})
	}
	const stamps = "id:integer,v:timestamp\n1|1970-01-01T00:00:00.000001Z\n2|1970-01-01T00:00:00.000001Z"
	times := parquetOf(parquet.Types.Int32, schema.NewTimeLogicalType(false, schema.TimeUnitMillis), []int32{1, 2})
	for _, c := range []readCase{
		{name: "INT96", input: int96(1000), want: stamps},
		{name: "INT96 with nanoseconds", input: int96(1999), want: `error: a: column "v"…--round`},
		{name: "INT96 rounded", input: int96(1999), opts: Options{Round: true}, want: stamps},
		{
			name: "float16", want: "id:integer,v:float\n1|-1.0\n2|2.5",
			input: parquetOf(parquet.Types.FixedLenByteArray, schema.Float16LogicalType{}, []parquet.FixedLenByteArray{{0, 0xbc}, {0, 0x41}}),
		},
		{
			name: "Latin-1", want: "error: a, row 2, column v…UTF-8",
			input: parquetOf(parquet.Types.ByteArray, schema.StringLogicalType{}, []parquet.ByteArray{[]byte("café"), []byte("caf\xe9")}),
		},
		{name: "time for a new table", input: times, want: "error: a…(time)…--ignore-extra-columns"},
		{name: "time for a column", input: times, table: "id int, v string", want: "error: a…(time)"},
		{name: "encrypted", input: "PARE" + times[4:len(times)-4] + "PARE", opts: Options{Format: "parquet"}, want: "error: a…encrypted"},
	} {
		c.check(t)
	}
	target := Target{Schema: must(actions.ParseDDL("id int")), IgnoreExtra: true}
	if got, _ := readAll(t, inputOf(t, Options{}, times), target); got != "id:integer\n1\n2" {
		t.Errorf("without the time: %s", got)
	}
}
