package actions_test

import (
	"fmt"
	"log"

	"github.com/deltactl/deltactl/actions"
)

func ExampleParse() {
	commit := `{"commitInfo":{"operation":"WRITE"}}
{"add":{"path":"city=New%20York/a.parquet","size":812,"dataChange":true,"stats":"{\"numRecords\":3}"}}`
	list, err := actions.Parse([]byte(commit))
	if err != nil {
		log.Fatal(err)
	}
	for _, action := range list {
		if add, ok := action.(*actions.Add); ok {
			rows, _ := add.LiveRecords()
			fmt.Println(actions.DecodePath(add.Path), rows)
		}
	}
	// Output: city=New York/a.parquet 3
}

func ExampleMarshal() {
	line, err := actions.Marshal(&actions.SetTransaction{AppID: "loader", Version: 7})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(line))
	// Output: {"txn":{"appId":"loader","version":7}}
}

func ExampleParseDDL() {
	schema, err := actions.ParseDDL("id bigint not null, `unit price` decimal(10,2), tags array<string>")
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range schema.Fields {
		fmt.Println(field.Name, field.Type, field.Nullable)
	}
	// Output:
	// id long false
	// unit price decimal(10,2) true
	// tags array<string> true
}

func ExampleParseSchema() {
	schema, err := actions.ParseSchema(`{"type":"struct","fields":[{"name":"id","type":"long","nullable":false,"metadata":{"comment":"the key"}}]}`)
	if err != nil {
		log.Fatal(err)
	}
	comment, _ := schema.Fields[schema.Index("ID")].MetadataString("comment")
	fmt.Println(schema, comment)
	// Output: struct<id:long not null> the key
}
