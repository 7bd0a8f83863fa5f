// Package deltalog reads and writes Delta Lake tables, at any point in their history.
//
// [Open] gives a [Table], a handle on a location. [Table.Snapshot] gives the
// table as it is or was: [Latest], at a [Version], [AsOf] a time, or as a
// [Named] snapshot kept it. [Snapshot.Scan] reads rows, as Arrow batches or,
// through [Rows], as Go structs. [Table.Begin] starts a transaction.
//
// Local paths always work. To reach a cloud, import its store:
//
//	import _ "github.com/deltactl/deltactl/logstore/s3store"
//
// A nil options pointer means the defaults. An iterator yields at most one
// error, as its last item, and leaving its loop early stops all its work.
// An error has at most one kind, such as [ErrNotFound], to test with errors.Is.
package deltalog
