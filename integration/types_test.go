package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/deltactl/deltactl/internal/testenv"
)

const everyType = `id long not null, b byte, sh short, i integer, l long, f float, d double, ok boolean, s string, bin binary,
	day date, ts timestamp, ntz timestamp_ntz, d9 decimal(9,2), d18 decimal(18,0), d38 decimal(38,18),
	list array<struct<x: long, at: timestamp>>, grid array<array<double>>, dict map<string, array<string>>, nest struct<a: struct<n: integer>, z: string>`

// Each element is one file: the least values, the greatest, ordinary ones beside
// NaN, zeros beside nulls, and dates that the Julian calendar has elsewhere.
var everyValue = []string{
	`{"id":1,"b":-128,"sh":-32768,"i":-2147483648,"l":-9223372036854775808,"f":"-Infinity","d":-1.7976931348623157e308,"ok":false,"s":"\u0001","bin":"AA==",` +
		`"day":"0001-01-01","ts":"0001-01-02T00:00:00Z","ntz":"0001-01-02T00:00:00","d9":"-9999999.99","d18":"-999999999999999999",` +
		`"d38":"-99999999999999999999.999999999999999999","list":[],"grid":[[]],"dict":{},"nest":{"a":{"n":-1}}}`,
	`{"id":2,"b":127,"sh":32767,"i":2147483647,"l":9223372036854775807,"f":3.4028235e38,"d":"Infinity","ok":true,"s":"zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz😀!","bin":"//79",` +
		`"day":"9999-12-31","ts":"9999-12-31T23:59:59.999999Z","ntz":"9999-12-31T23:59:59.999999","d9":"9999999.99","d18":"999999999999999999",` +
		`"d38":"99999999999999999999.999999999999999999","list":[null,{"x":1,"at":"2024-02-29T01:02:03.000004Z"},{}],"grid":[null,[1.5,null,"NaN"]],"dict":{"":[null,""],"k":["v"]},"nest":{"a":{"n":7},"z":"z"}}`,
	`{"id":3,"l":9007199254740993,"f":0.1,"d":1.5,"s":"a\"b\\c\n","day":"2024-02-29","ts":"2024-02-29T01:02:03.456789Z","ntz":"2024-02-29T01:02:03.456789","d38":"0.000000000000000001"}
	 {"id":4,"f":"NaN","d":"NaN","nest":{}}`,
	`{"id":5,"b":0,"sh":0,"i":0,"l":0,"f":0,"d":5e-324,"ok":false,"s":"","bin":"","day":"1970-01-01","ts":"1969-12-31T23:59:59.999999Z","ntz":"1970-01-01T00:00:00","d9":"0.00","d18":"0"}
	 {"id":6}`,
	`{"id":7,"s":"mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm","day":"1582-10-04","ts":"1582-10-04T12:00:00.000001Z","ntz":"1000-02-28T12:00:00"}`,
}

func tableOfEveryType(t *testing.T, flags ...string) *table {
	tb := newTable(t)
	tb.write(everyValue[0], append(flags, "--schema", everyType)...)
	for _, file := range everyValue[1:] {
		tb.write(file)
	}
	return tb
}

func TestEnginesReadEveryTypeAndAppendToIt(t *testing.T) {
	all := strings.Join(everyValue, "\n")
	tb := tableOfEveryType(t)
	tb.wantEverywhere("our rows", bothEngines, all)
	tb.fromCheckpoint().wantEverywhere("our checkpoint", bothEngines, all)

	testenv.DeltaRS(t).Python(t, `write_deltalake(uri, query(DeltaTable(uri), "SELECT * FROM t"), mode="append")`, testenv.Vars{"uri": tb.url})
	tb.wantEverywhere("delta-rs's copy of our rows", bothEngines, all+all)
	// Spark writes INT96, which delta-rs misreads outside the years 1677 to 2262.
	tb.spark("INSERT INTO {t} SELECT * FROM {t} VERSION AS OF 4")
	tb.wantEverywhere("their copies of our rows", sparkOnly, all+all+all)
	tb.run("delete", "{t}", "--where", "id = 6")
	all = strings.Replace(all, `{"id":6}`, "", 1)
	tb.fromCheckpoint().wantEverywhere("our rewrite of their files", sparkOnly, all+all+all)
}

func TestEnginesPruneByOurStatisticsAndLoseNoRow(t *testing.T) {
	cases := []struct {
		where string
		ids   []int
		files int64 // the most that Spark may read, of five
	}{
		{"b = 127 OR sh = -32768", []int{1, 2}, 4},
		{"l = 9007199254740993", []int{3}, 2},
		{"l >= 9223372036854775807", []int{2}, 2},
		{"f = CAST(0.1 AS FLOAT)", []int{3}, 3},
		{"d > 2", []int{2, 4}, 3},
		{"s = 'zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz😀!'", []int{2}, 1},
		{"s >= 'mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm'", []int{2, 7}, 2},
		{"s = ''", []int{5}, 1},
		{"day = DATE '1582-10-04' OR day = DATE '0001-01-01'", []int{1, 7}, 2},
		{"ts > '2024-02-29T01:02:03.4565Z'", []int{2, 3}, 2},
		{"ts = '1969-12-31T23:59:59.999999Z'", []int{5}, 2},
		{"ntz > '2024-02-29T01:02:03.4565'", []int{2, 3}, 2},
		{"d18 = 999999999999999999", []int{2}, 3},
		{"d38 = CAST('0.000000000000000001' AS DECIMAL(38,18))", []int{3}, 3},
		{"nest.a.n = 7", []int{2}, 4},
		{"list IS NOT NULL", []int{1, 2}, 5},
		{"i IS NULL", []int{3, 4, 6, 7}, 3},
	}
	// Engines take statistics from the commits, or from a checkpoint's structs.
	commits := tableOfEveryType(t, "--property", "delta.checkpoint.writeStatsAsStruct=true", "--property", "delta.checkpoint.writeStatsAsJson=false")
	for name, tb := range map[string]*table{"commits": commits, "checkpoint": commits.fromCheckpoint()} {
		for _, c := range cases {
			var want []testenv.Row
			for _, id := range c.ids {
				want = append(want, testenv.Row{"id": id})
			}
			what := c.where + ", from our " + name
			wantRows(t, what+", by deltactl", tb.rows("read", "{t}", "--columns", "id", "--where", c.where), want)
			wantRows(t, what+", by delta-rs", tb.deltaRS("SELECT id FROM {t} WHERE "+c.where), want)
			got := testenv.Spark(t).Rows(t, `
				df = spark.sql(query)
				[{"id": row.id, "files": len(df.inputFiles())} for row in df.collect()]`,
				testenv.Vars{"query": tb.named("SELECT id FROM {t} WHERE " + c.where)})
			wantRows(t, what+", by Spark", pick(got, "id"), want)
			if len(got) > 0 && integer(t, got[0]["files"]) > c.files {
				t.Errorf("%s: Spark read %v files, want at most %d", what, got[0]["files"], c.files)
			}
		}
	}
}

var awkwardStrings = []string{
	"a b", "a+b", "a:b", "a%b", "a%20b", "%", "A/A", "é😀", "k=v", "q?#&[]{}", `"\'`, " padded ", "..", "line\nbreak", "null", "*<>|^~`",
}

// awkwardRows gives each awkward string a row, with ids from first.
func awkwardRows(first int) string {
	var lines strings.Builder
	for i, value := range awkwardStrings {
		quoted, _ := json.Marshal(value)
		fmt.Fprintf(&lines, `{"id":%d,"p":%s}`+"\n", first+i, quoted)
	}
	return lines.String() + fmt.Sprintf(`{"id":%d,"p":null}`+"\n", first+len(awkwardStrings))
}

func TestAwkwardPartitionValuesGoBothWays(t *testing.T) {
	tb := newTable(t)
	tb.write(awkwardRows(0)+awkwardRows(100), "--schema", "id long, p string", "--partition-by", "p")
	tb.wantEverywhere("our partitions", bothEngines, awkwardRows(0)+awkwardRows(100))

	// Each engine rewrites every file of the one before, which doubles rows
	// unless both spell its path alike.
	tb.spark("UPDATE {t} SET id = id + 200")
	tb.run("delete", "{t}", "--where", "id >= 300")
	tb.wantEverywhere("our rewrite of Spark's", bothEngines, awkwardRows(200))
	testenv.DeltaRS(t).Python(t, `write_deltalake(uri, query(DeltaTable(uri), "SELECT id + 200 AS id, p FROM t"), mode="overwrite")`, testenv.Vars{"uri": tb.url})
	wantRows(t, "delta-rs's partitions", tb.rows("read", "{t}"), jsonRows(t, awkwardRows(400)))
	tb.sql("UPDATE {t} SET id = id + 200")
	tb.wantEverywhere("our rewrite of delta-rs's", bothEngines, awkwardRows(600))
	tb.fromCheckpoint().wantEverywhere("our checkpoint", bothEngines, awkwardRows(600))
}

func TestEveryPartitionTypeGoesBothWays(t *testing.T) {
	const rows = `
		{"id":1,"b":-128,"l":-9223372036854775808,"f":0.1,"d":1e-300,"ok":false,"bin":"YSBi","day":"0001-01-01","ts":"0001-01-02T00:00:00Z","ntz":"1969-12-31T23:59:59.999999","dec":"-0.000000001"}
		{"id":2,"b":127,"l":9223372036854775807,"f":"NaN","d":"-Infinity","ok":true,"bin":"eg==","day":"9999-12-31","ts":"2024-02-29T01:02:03.456789Z","ntz":"9999-12-31T23:59:59","dec":"99999999999.999999999"}
		{"id":3}`
	tb := newTable(t)
	tb.write(rows, "--partition-by", "b,l,f,d,ok,bin,day,ts,ntz,dec", "--property", "delta.checkpoint.writeStatsAsStruct=true", "--schema",
		"id long, b byte, l long, f float, d double, ok boolean, bin binary, day date, ts timestamp, ntz timestamp_ntz, dec decimal(20,9)")
	tb.wantEverywhere("our partitions", bothEngines, rows)
	bare := tb.fromCheckpoint()
	bare.wantEverywhere("our checkpoint", bothEngines, rows)
	const query = "SELECT id FROM {t} WHERE ts = '2024-02-29T01:02:03.456789Z' AND ok AND day = DATE '9999-12-31' AND dec > 1"
	wantRows(t, "pruned by Spark", bare.spark(query), jsonRows(t, `{"id":2}`))
	wantRows(t, "pruned by delta-rs", bare.deltaRS(query), jsonRows(t, `{"id":2}`))

	tb.spark("INSERT INTO {t} SELECT * FROM {t}")
	wantRows(t, "Spark's partitions", tb.rows("read", "{t}"), jsonRows(t, rows+rows))
	tb.fromCheckpoint().wantEverywhere("our checkpoint of Spark's", bothEngines, rows+rows)
}

func TestSparkReadsOurVariantsAndWeReadItsOwn(t *testing.T) {
	const rows = `{"id":1,"v":{"a":[1,2.5,"x",true],"é":{"big":9223372036854775807}},"in":{"v":[]}}
		{"id":2,"v":7}
		{"id":3}`
	tb := newTable(t)
	tb.write(rows, "--schema", "id long, v variant, `in` struct<v: variant>")
	wantRows(t, "a path into our variant", tb.spark("SELECT variant_get(v, '$.a[2]', 'string') AS x FROM {t} WHERE id = 1"), jsonRows(t, `{"x":"x"}`))
	tb.spark("ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableVariantShredding' = 'true')", "INSERT INTO {t} SELECT * FROM {t}")
	tb.wantEverywhere("both engines' variants", sparkOnly, rows+rows)
	tb.run("delete", "{t}", "--where", "id = 3")
	tb.fromCheckpoint().wantEverywhere("our rewrite", sparkOnly, strings.ReplaceAll(rows+rows, `{"id":3}`, ""))
}
