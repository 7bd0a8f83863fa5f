//go:build cgo && !nosql

package integration

func init() {
	writingCommands["SQL update"] = []string{"sql", "UPDATE delta.`{t}/a` SET id = id + 100 WHERE id < 4"}
	writingCommands["SQL create"] = []string{"sql", "CREATE TABLE delta.`{t}/b` AS SELECT * FROM delta.`{t}/a`"}
}
