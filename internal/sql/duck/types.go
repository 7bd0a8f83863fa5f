//go:build cgo && !nosql

package duck

import (
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/deltactl/deltactl/actions"
)

// deltaType returns the Delta type nearest to t, and whether it is the same.
// It destroys t.
func deltaType(t duckdb.LogicalType) (_ actions.DataType, exact bool) {
	defer duckdb.DestroyLogicalType(&t)
	switch id := duckdb.GetTypeId(t); id {
	case duckdb.TypeDecimal:
		return actions.Decimal{Precision: int(duckdb.DecimalWidth(t)), Scale: int(duckdb.DecimalScale(t))}, true
	case duckdb.TypeList:
		element, exact := deltaType(duckdb.ListTypeChildType(t))
		return &actions.ArrayType{Element: element, ContainsNull: true}, exact
	case duckdb.TypeArray:
		element, _ := deltaType(duckdb.ArrayTypeChildType(t))
		return &actions.ArrayType{Element: element, ContainsNull: true}, false
	case duckdb.TypeMap:
		key, exactKey := deltaType(duckdb.MapTypeKeyType(t))
		value, exactValue := deltaType(duckdb.MapTypeValueType(t))
		if key == actions.Void { // the empty map
			key, exactKey = actions.String, false
		}
		return &actions.MapType{Key: key, Value: value, ValueContainsNull: true}, exactKey && exactValue
	case duckdb.TypeStruct:
		s, exact := &actions.StructType{}, true
		for i := range duckdb.StructTypeChildCount(t) {
			field, exactField := deltaType(duckdb.StructTypeChildType(t, i))
			name := duckdb.StructTypeChildName(t, i)
			if name == "" {
				name, exactField = UnnamedField(int(i)), false
			}
			s.Fields = append(s.Fields, actions.Field{Name: name, Type: field, Nullable: true})
			exact = exact && exactField
		}
		return s, exact
	default:
		return scalarType(id)
	}
}

func scalarType(id duckdb.Type) (_ actions.DataType, exact bool) {
	switch id {
	case duckdb.TypeSQLNull:
		return actions.Void, true
	case duckdb.TypeBoolean:
		return actions.Boolean, true
	case duckdb.TypeTinyInt:
		return actions.Byte, true
	case duckdb.TypeSmallInt, duckdb.TypeUTinyInt:
		return actions.Short, id == duckdb.TypeSmallInt
	case duckdb.TypeInteger, duckdb.TypeUSmallInt:
		return actions.Integer, id == duckdb.TypeInteger
	case duckdb.TypeBigInt, duckdb.TypeUInteger, duckdb.TypeHugeInt:
		// HUGEINT is what sum() makes of any integers. Spark's is a BIGINT.
		return actions.Long, id == duckdb.TypeBigInt
	case duckdb.TypeUBigInt:
		return actions.Decimal{Precision: 20}, false
	case duckdb.TypeUHugeInt:
		return actions.Decimal{Precision: 38}, false
	case duckdb.TypeFloat:
		return actions.Float, true
	case duckdb.TypeDouble:
		return actions.Double, true
	case duckdb.TypeBlob:
		return actions.Binary, true
	case duckdb.TypeDate:
		return actions.Date, true
	case duckdb.TypeTimestampTZ, duckdb.TypeTimestampTZNS:
		return actions.Timestamp, id == duckdb.TypeTimestampTZ
	case duckdb.TypeTimestamp, duckdb.TypeTimestampS, duckdb.TypeTimestampMS, duckdb.TypeTimestampNS:
		return actions.TimestampNTZ, id == duckdb.TypeTimestamp
	case duckdb.TypeVariant:
		return actions.Variant, true
	}
	return actions.String, id == duckdb.TypeVarchar
}
