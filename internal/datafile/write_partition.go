package datafile

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/internal/columnar"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/pqwrite"
	"github.com/deltactl/deltactl/internal/tabledef"
)

// writePartition is the state of one partition in a Writer.
type writePartition struct {
	values []string // "" is null
	dir    string   // with a final slash, unless it is the table's root

	picked     []int32 // its rows in the step being routed
	rows       *pqwrite.Buffer
	spilled    spillRef
	lastAppend int64
	evicted    bool
	done       chan struct{} // closed when its latest job has ended

	// These belong to the running job.
	file *outputFile
	keys []string
	adds []*actions.Add
}

// partitionRouter sorts rows into partitions.
type partitionRouter struct {
	columns    []int // positions in a batch
	fields     []actions.Field
	names      []string // physical
	partitions []*writePartition
	byKey      map[string]*writePartition
	// byValues joins the keys that the log cannot tell apart, such as null and "".
	byValues map[string]*writePartition
	rows     []int32
}

func newPartitionRouter(def *tabledef.Def) *partitionRouter {
	r := &partitionRouter{fields: def.Partition, byKey: map[string]*writePartition{}, byValues: map[string]*writePartition{}}
	for _, p := range def.Partition {
		r.columns = append(r.columns, slices.IndexFunc(def.Schema.Fields, func(f actions.Field) bool { return f.Name == p.Name }))
		r.names = append(r.names, def.PhysicalName(p))
	}
	return r
}

// route calls emit once for each partition that has rows in [start, end).
func (r *partitionRouter) route(rec arrow.RecordBatch, start, end int, emit func(*writePartition, []int32) error) error {
	r.rows = slices.Grow(r.rows[:0], end-start)
	for row := start; row < end; row++ {
		r.rows = append(r.rows, int32(row))
	}
	columns := make([]arrow.Array, len(r.columns))
	for i, c := range r.columns {
		columns[i] = rec.Column(c)
	}
	if !slices.ContainsFunc(columns, func(a arrow.Array) bool { return !plainlyConstant(a, start, end) }) {
		var key []byte
		for _, col := range columns {
			key = columnar.AppendKey(key, col, start)
		}
		p, err := r.find(key, columns, start)
		if err != nil {
			return err
		}
		return emit(p, r.rows)
	}

	var touched []*writePartition
	var p *writePartition
	var key, previous []byte
	for _, row := range r.rows {
		key = key[:0]
		for _, col := range columns {
			key = columnar.AppendKey(key, col, int(row))
		}
		if p == nil || !bytes.Equal(key, previous) {
			var err error
			if p, err = r.find(key, columns, int(row)); err != nil {
				return err
			}
			key, previous = previous, key
		}
		if p.picked == nil {
			touched = append(touched, p)
		}
		p.picked = append(p.picked, row)
	}
	for _, p := range touched {
		rows := p.picked
		p.picked = nil
		if err := emit(p, rows); err != nil {
			return err
		}
	}
	return nil
}

// plainlyConstant reports whether a cheap test shows the rows to be all alike.
func plainlyConstant(a arrow.Array, start, end int) bool {
	t, ok := a.DataType().(arrow.FixedWidthDataType)
	if !ok || t.BitWidth() < 8 || a.NullN() > 0 {
		return false
	}
	width, offset := t.Bytes(), a.Data().Offset()
	values := a.Data().Buffers()[1].Bytes()[(offset+start)*width : (offset+end)*width]
	return bytes.Equal(values[width:], values[:len(values)-width])
}

func (r *partitionRouter) find(key []byte, columns []arrow.Array, row int) (*writePartition, error) {
	if p := r.byKey[string(key)]; p != nil {
		return p, nil
	}
	p := &writePartition{}
	var id string
	for i, col := range columns {
		value, err := columnar.PartitionValue(col, row)
		if err != nil {
			return nil, fmt.Errorf("partition column %s: %w", r.fields[i].Name, err)
		}
		if value == "" && !r.fields[i].Nullable {
			return nil, errs.New(errs.ErrInvalidData, "partition column %s is NOT NULL, and Delta reads an empty partition value as null", r.fields[i].Name)
		}
		p.values, p.dir, id = append(p.values, value), p.dir+partitionFolder(r.names[i], value)+"/", id+strconv.Quote(value)
	}
	if same := r.byValues[id]; same != nil {
		p = same
	} else {
		r.byValues[id], r.partitions = p, append(r.partitions, p)
	}
	r.byKey[string(key)] = p
	return p, nil
}

func (r *partitionRouter) valuesOf(p *writePartition) actions.PartitionValues {
	values := make(actions.PartitionValues, len(r.names))
	for i, name := range r.names {
		values[name] = p.values[i]
	}
	return values
}

// maxFolderBytes is the longest name that common file systems allow.
const maxFolderBytes = 255

// partitionFolder names a folder as Hive does. Readers take values from the log,
// so a name that would be too long can be cut.
func partitionFolder(name, value string) string {
	if value == "" {
		value = "__HIVE_DEFAULT_PARTITION__"
	}
	folder := SafeFolder(hiveEscape(name) + "=" + hiveEscape(value))
	if len(folder) <= maxFolderBytes {
		return folder
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(folder))
	cut := maxFolderBytes - 17
	for !utf8.RuneStart(folder[cut]) || strings.Contains(folder[cut-2:cut], "%") {
		cut--
	}
	return fmt.Sprintf("%s-%016x", folder[:cut], sum.Sum64())
}

// SafeFolder escapes a final dot, which Azure and Windows drop from a folder's
// name. A listing would then not match the log.
func SafeFolder(name string) string {
	if rest, ok := strings.CutSuffix(name, "."); ok {
		return rest + "%2E"
	}
	return name
}

func hiveEscape(s string) string {
	special := "\"#%'*/:=?\\\x7F{[]^"
	if runtime.GOOS == "windows" {
		special += " <>|"
	}
	var out []byte
	for _, c := range []byte(s) {
		if c < ' ' || strings.IndexByte(special, c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
