package testenv

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestEnginesGiveValuesInOneForm(t *testing.T) {
	spark, deltaRS, dir := Spark(t), DeltaRS(t), t.TempDir()
	spark.SQL(t, "CREATE TABLE delta.`"+dir+"` USING delta AS SELECT 9007199254740993 AS n, 1.50 AS d, X'00FF' AS b,"+
		" double('NaN') AS f, DATE'2024-03-01' AS day, TIMESTAMP'2024-03-01 10:00:00.000001+01:00' AS ts,"+
		" map('k', array(named_struct('é', 1))) AS m")
	want := []Row{{
		"n": json.Number("9007199254740993"), "d": "1.50", "b": "AP8=", "f": "NaN", "day": "2024-03-01",
		"ts": "2024-03-01T09:00:00.000001", "m": Row{"k": []any{Row{"é": json.Number("1")}}},
	}}
	if got := spark.SQL(t, "SELECT * FROM delta.`"+dir+"`"); !reflect.DeepEqual(got, want) {
		t.Errorf("Spark gave %v, want %v", got, want)
	}
	if got := deltaRS.SQL(t, dir, -1, nil, "SELECT * FROM t"); !reflect.DeepEqual(got, want) {
		t.Errorf("delta-rs gave %v, want %v", got, want)
	}
}

func TestSessionOutlivesAnException(t *testing.T) {
	session := DeltaRS(t)
	if _, err := session.Try("print('noise')\n1 / 0", nil); err == nil || !strings.Contains(err.Error(), "ZeroDivisionError") {
		t.Errorf("got %v, want the exception", err)
	}
	if got := session.Python(t, "y = x + 1\ny", Vars{"x": 1}); got != json.Number("2") {
		t.Errorf("got %v, want 2", got)
	}
}

func TestDeltaRSReachesTheS3Server(t *testing.T) {
	session, server := DeltaRS(t), S3(t)
	session.Python(t, "write_deltalake(uri, pa.table({'n': [4, 5]}), storage_options=options)", Vars{"uri": server.URL, "options": server.Options.Config})
	if got := session.SQL(t, server.URL, 0, server.Options.Config, "SELECT sum(n) AS n FROM t"); got[0]["n"] != json.Number("9") {
		t.Errorf("got %v, want a sum of 9", got)
	}
}
