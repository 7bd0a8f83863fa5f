package actions

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// Add puts a data file into the table.
type Add struct {
	// Path is as logged: URI-encoded, and either relative to the table's root
	// or absolute. See [DecodePath].
	Path             string          `json:"path"`
	PartitionValues  PartitionValues `json:"partitionValues"`
	Size             int64           `json:"size"`
	ModificationTime int64           `json:"modificationTime"`
	// DataChange is false when the rows were in the table already.
	DataChange bool `json:"dataChange"`
	// Stats is the file's statistics as JSON, or empty.
	Stats                   string            `json:"stats,omitzero"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitzero"`
	BaseRowID               *int64            `json:"baseRowId,omitzero"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitzero"`
	ClusteringProvider      string            `json:"clusteringProvider,omitzero"`
	Extra                   Extra             `json:",embed"`

	_ struct{}
}

// Remove takes a data file out of the table. Until vacuum may delete the file,
// the action stays in the table's state as a tombstone.
type Remove struct {
	// Path repeats the path of the [Add].
	Path string `json:"path"`
	// DeletionTimestamp is 0 if the log does not record it.
	DeletionTimestamp int64 `json:"deletionTimestamp,omitzero"`
	DataChange        bool  `json:"dataChange"`
	// ExtendedFileMetadata promises that PartitionValues and Size are present.
	ExtendedFileMetadata bool `json:"extendedFileMetadata,omitzero"`
	// PartitionValues is nil if the log does not record it.
	PartitionValues PartitionValues `json:"partitionValues,omitzero"`
	// Size is 0 if the log does not record it.
	Size                    int64             `json:"size,omitzero"`
	Stats                   string            `json:"stats,omitzero"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitzero"`
	BaseRowID               *int64            `json:"baseRowId,omitzero"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitzero"`
	Extra                   Extra             `json:",embed"`

	_ struct{}
}

// CDC names a file of changed rows for the change data feed.
type CDC struct {
	Path            string            `json:"path"`
	PartitionValues PartitionValues   `json:"partitionValues"`
	Size            int64             `json:"size"`
	DataChange      bool              `json:"dataChange"`
	Tags            map[string]string `json:"tags,omitempty"`
	Extra           Extra             `json:",embed"`

	_ struct{}
}

// PartitionValues maps each partition column's physical name to its value as
// text. The protocol makes the empty string and null the same value: it is ""
// here, and null in JSON.
type PartitionValues map[string]string

// MarshalJSON writes empty values as null.
func (p PartitionValues) MarshalJSON() ([]byte, error) {
	values := make(map[string]*string, len(p))
	for name, value := range p {
		values[name] = nil
		if value != "" {
			values[name] = &value
		}
	}
	return json.Marshal(values, encodeOptions)
}

// DeletionVector describes the set of a data file's rows that are deleted.
type DeletionVector struct {
	// StorageType is "u" for a file under the table's root, "p" for a file at
	// an absolute path, and "i" for a vector held inline.
	StorageType    string `json:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv"`
	// Offset is where the vector starts in its file. An absent offset is not
	// the same as 0: it gives the vector another id.
	Offset      *int32 `json:"offset,omitzero"`
	SizeInBytes int32  `json:"sizeInBytes"`
	// Cardinality is the number of deleted rows.
	Cardinality int64 `json:"cardinality"`
	Extra       Extra `json:",embed"`

	_ struct{}
}

// ID returns the vector's unique id, or "" if d is nil.
func (d *DeletionVector) ID() string {
	switch {
	case d == nil:
		return ""
	case d.Offset == nil:
		return d.StorageType + d.PathOrInlineDV
	}
	return d.StorageType + d.PathOrInlineDV + "@" + strconv.Itoa(int(*d.Offset))
}

// FileKey identifies a logical file. In replay the newest action for a key wins.
type FileKey struct {
	_ struct{}

	// Path is in the form that [CanonicalPath] gives.
	Path string
	// DeletionVector is the vector's id, or "".
	DeletionVector string
}

// Key returns the logical file that a adds.
func (a *Add) Key() FileKey {
	return FileKey{Path: CanonicalPath(a.Path), DeletionVector: a.DeletionVector.ID()}
}

// Key returns the logical file that r removes.
func (r *Remove) Key() FileKey {
	return FileKey{Path: CanonicalPath(r.Path), DeletionVector: r.DeletionVector.ID()}
}

// Remove returns the action that undoes a at the given time. The two share
// their maps and their deletion vector.
func (a *Add) Remove(timestamp int64, dataChange bool) *Remove {
	values := a.PartitionValues
	if values == nil {
		values = PartitionValues{}
	}
	return &Remove{
		Path:                    a.Path,
		DeletionTimestamp:       timestamp,
		DataChange:              dataChange,
		ExtendedFileMetadata:    true,
		PartitionValues:         values,
		Size:                    a.Size,
		Stats:                   a.Stats,
		Tags:                    a.Tags,
		DeletionVector:          a.DeletionVector,
		BaseRowID:               a.BaseRowID,
		DefaultRowCommitVersion: a.DefaultRowCommitVersion,
	}
}

// NumRecords returns the number of rows in the file, deleted ones included,
// and whether the statistics give it.
func (a *Add) NumRecords() (int64, bool) { return numRecords(a.Stats) }

// LiveRecords returns the number of rows that the deletion vector leaves, and
// whether the statistics give it.
func (a *Add) LiveRecords() (int64, bool) { return liveRecords(a.Stats, a.DeletionVector) }

// LiveRecords returns the number of rows that r takes out of the table, and
// whether its statistics give it.
func (r *Remove) LiveRecords() (int64, bool) { return liveRecords(r.Stats, r.DeletionVector) }

func liveRecords(stats string, deleted *DeletionVector) (int64, bool) {
	n, ok := numRecords(stats)
	if ok && deleted != nil {
		n -= deleted.Cardinality
	}
	if !ok || n < 0 {
		return 0, false
	}
	return n, true
}

func numRecords(stats string) (int64, bool) {
	// Nearly every writer puts the count first.
	if rest, ok := strings.CutPrefix(stats, `{"numRecords":`); ok {
		if end := strings.IndexAny(rest, ",}"); end > 0 {
			if n, err := strconv.ParseUint(rest[:end], 10, 63); err == nil {
				return int64(n), true
			}
		}
	}
	var parsed struct {
		NumRecords *int64 `json:"numRecords"`
	}
	if stats == "" || json.Unmarshal([]byte(stats), &parsed, decodeOptions) != nil ||
		parsed.NumRecords == nil || *parsed.NumRecords < 0 {
		return 0, false
	}
	return *parsed.NumRecords, true
}
