package render

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestRepeatedNamesLoseNoColumnInJSON(t *testing.T) {
	var fields []arrow.Field
	for _, name := range []string{"a", "a", "a_1", "a"} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for i := range fields {
		b.Field(i).(*array.Int64Builder).Append(int64(i))
	}
	batches := func(yield func(arrow.RecordBatch, error) bool) { yield(b.NewRecordBatch(), nil) }
	var out bytes.Buffer
	if err := Rows(&out, b.Schema(), batches, Options{Format: FormatJSONL}); err != nil {
		t.Fatal(err)
	}
	if want := `{"a":0,"a_2":1,"a_1":2,"a_3":3}` + "\n"; out.String() != want {
		t.Errorf("got %s, want %s", &out, want)
	}
}
