package testenv

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

//go:embed session.py
var sessionScript string

// Session is a Python process that holds another engine, and runs one request
// at a time.
//
// Results arrive as JSON values, alike from both engines: numbers are
// json.Number, structs and maps are objects, decimals are strings, binary is
// base64, dates are 2006-01-02, timestamps are 2006-01-02T15:04:05.000000 (in
// UTC if they have a zone), and the odd floats are "NaN", "Infinity" and
// "-Infinity". Spark's variants are the JSON that they hold.
type Session struct {
	mu  sync.Mutex
	dir string
	in  *json.Encoder
	out *json.Decoder
}

// Row is one row of a result, by column name.
type Row = map[string]any

// Vars are the variables that a piece of Python starts with.
type Vars = map[string]any

// SparkSession is Spark with Delta Lake, for tables on local disk. Its Python
// has the variables spark and DeltaTable.
type SparkSession struct{ *Session }

// DeltaRSSession is delta-rs. Its Python has the variables deltalake,
// DeltaTable, write_deltalake and pa (pyarrow), and the function
// query(table, sql), which runs SQL over a DeltaTable under the name t.
type DeltaRSSession struct{ *Session }

var spark, deltaRS shared[*Session]

// Spark returns the test binary's Spark session.
func Spark(t testing.TB) SparkSession {
	t.Helper()
	needProgram(t, "java")
	python, jars := Tool(t, "py/bin/python"), filepath.Dir(Tool(t, "jars/.installed"))
	return SparkSession{spark.get(t, func() (*Session, error) { return startSession(python, "spark", jars) })}
}

// DeltaRS returns the test binary's delta-rs session.
func DeltaRS(t testing.TB) DeltaRSSession {
	t.Helper()
	python := Tool(t, "py/bin/python")
	return DeltaRSSession{deltaRS.get(t, func() (*Session, error) { return startSession(python, "delta-rs") })}
}

// startSession starts a process that ends when its input does, with this one.
func startSession(python string, args ...string) (*Session, error) {
	dir, err := scratchDir()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(python, append([]string{"-c", sessionScript}, args...)...)
	cmd.Dir, cmd.Stderr = dir, log
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "JAVA_HOME=" + os.Getenv("JAVA_HOME"), "HOME=" + dir, "TMPDIR=" + dir,
		"TZ=UTC", "LC_ALL=C.UTF-8", "PYSPARK_PYTHON=" + python, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost",
		"AWS_EC2_METADATA_DISABLED=true",
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s := &Session{dir: dir, in: json.NewEncoder(stdin), out: json.NewDecoder(stdout)}
	s.out.UseNumber()
	return s, cmd.Start()
}

// Try runs Python and returns the value of its last expression, or its
// exception as an error. A DataFrame or an Arrow table becomes a list of rows.
// Variables do not outlast the call.
func (s *Session) Try(code string, vars Vars) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reply struct {
		Value any    `json:"value"`
		Error string `json:"error"`
	}
	err := s.in.Encode(map[string]any{"code": code, "vars": vars})
	if err == nil {
		err = s.out.Decode(&reply)
	}
	if err != nil {
		return nil, fmt.Errorf("the Python session failed: %w\n%s", err, logTail(s.dir))
	}
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Value, nil
}

// Python is Try, but an exception fails the test.
func (s *Session) Python(t testing.TB, code string, vars Vars) any {
	t.Helper()
	value, err := s.Try(code, vars)
	if err != nil {
		t.Fatalf("%s\nwith %v\n%v", code, vars, err)
	}
	return value
}

// Rows is Python for code that ends in a DataFrame, an Arrow table or a list of
// dictionaries.
func (s *Session) Rows(t testing.TB, code string, vars Vars) []Row {
	t.Helper()
	value := s.Python(t, code, vars)
	list, ok := value.([]any)
	rows := make([]Row, len(list))
	for i := 0; ok && i < len(list); i++ {
		rows[i], ok = list[i].(Row)
	}
	if !ok {
		t.Fatalf("%s\ngave %v, not rows", code, value)
	}
	return rows
}

// SQL runs one statement and returns its rows.
func (s SparkSession) SQL(t testing.TB, statement string) []Row {
	t.Helper()
	return s.Rows(t, "spark.sql(statement)", Vars{"statement": statement})
}

// SQL runs a query over the table at uri, which it calls t. A negative version
// means the latest. storageOptions may be nil, or a Server's Options.Config.
func (s DeltaRSSession) SQL(t testing.TB, uri string, version int64, storageOptions map[string]string, query string) []Row {
	t.Helper()
	const code = "query(DeltaTable(uri, version=version if version >= 0 else None, storage_options=options), sql)"
	return s.Rows(t, code, Vars{"uri": uri, "version": version, "options": storageOptions, "sql": query})
}
