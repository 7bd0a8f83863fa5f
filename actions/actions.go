// Package actions defines the records of a Delta transaction log and the
// table schema, with their JSON forms.
//
// A commit file holds one action per line. [Parse] reads a commit and
// [Marshal] writes one. Members that this package does not know are kept in
// each action's Extra field and written back unchanged. Only this package's
// functions do that: encoding/json does not give an action's logged form.
//
// Times are milliseconds since the Unix epoch, as in the log.
package actions

import "encoding/json"

// Action is one line of a commit. It is one of *[Add], *[Remove], *[CDC],
// *[Metadata], *[Protocol], *[SetTransaction], *[DomainMetadata],
// *[CommitInfo], *[Sidecar], *[CheckpointMetadata] and *[Unknown].
// Later releases may add more.
type Action interface {
	// logName is the action's key in a line of the log.
	logName() string
}

// Name returns the key under which the log stores a, such as "add" or "metaData".
func Name(a Action) string { return a.logName() }

// Extra holds the members of a JSON object that have no field of their own.
type Extra map[string]json.RawMessage

// Protocol states what a client must support to read or write the table.
type Protocol struct {
	MinReaderVersion int `json:"minReaderVersion"`
	MinWriterVersion int `json:"minWriterVersion"`
	// ReaderFeatures is written, even when empty, if MinReaderVersion is 3.
	ReaderFeatures []string `json:"readerFeatures,omitzero"`
	// WriterFeatures is written, even when empty, if MinWriterVersion is 7.
	WriterFeatures []string `json:"writerFeatures,omitzero"`
	Extra          Extra    `json:",embed"`

	_ struct{}
}

// Metadata holds a table's identity, schema, partitioning and properties.
type Metadata struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitzero"`
	Description string `json:"description,omitzero"`
	Format      Format `json:"format"`
	// SchemaString is the schema as JSON; see [ParseSchema].
	SchemaString string `json:"schemaString"`
	// PartitionColumns holds logical names.
	PartitionColumns []string `json:"partitionColumns"`
	// Configuration holds the table's properties.
	Configuration map[string]string `json:"configuration"`
	CreatedTime   *int64            `json:"createdTime,omitzero"`
	Extra         Extra             `json:",embed"`

	_ struct{}
}

// Format names the encoding of a table's data files, which is always Parquet.
type Format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`

	_ struct{}
}

// SetTransaction records how far an application has written, so that it can
// repeat a write without doubling it. The log calls it "txn".
type SetTransaction struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitzero"`
	Extra       Extra  `json:",embed"`

	_ struct{}
}

// DomainMetadata sets or removes the configuration of a named domain.
type DomainMetadata struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
	Extra         Extra  `json:",embed"`

	_ struct{}
}

// Sidecar names a file that holds some of a V2 checkpoint's file actions.
type Sidecar struct {
	// Path is URI-encoded, and relative to _delta_log/_sidecars.
	Path             string            `json:"path"`
	SizeInBytes      int64             `json:"sizeInBytes"`
	ModificationTime int64             `json:"modificationTime"`
	Tags             map[string]string `json:"tags,omitempty"`
	Extra            Extra             `json:",embed"`

	_ struct{}
}

// CheckpointMetadata marks a checkpoint as V2.
type CheckpointMetadata struct {
	Version int64             `json:"version"`
	Tags    map[string]string `json:"tags,omitempty"`
	Extra   Extra             `json:",embed"`

	_ struct{}
}

// Unknown is an action that this package has no type for. The protocol tells
// readers to ignore such actions.
type Unknown struct {
	// Name is the action's key. It is empty for a line that holds no action.
	Name  string
	Value json.RawMessage

	_ struct{}
}

func (*Add) logName() string                { return "add" }
func (*Remove) logName() string             { return "remove" }
func (*CDC) logName() string                { return "cdc" }
func (*Metadata) logName() string           { return "metaData" }
func (*Protocol) logName() string           { return "protocol" }
func (*SetTransaction) logName() string     { return "txn" }
func (*DomainMetadata) logName() string     { return "domainMetadata" }
func (*CommitInfo) logName() string         { return "commitInfo" }
func (*Sidecar) logName() string            { return "sidecar" }
func (*CheckpointMetadata) logName() string { return "checkpointMetadata" }
func (u *Unknown) logName() string          { return u.Name }
